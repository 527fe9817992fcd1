import errno
import itertools
import json
import random
from threading import Event
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from plantrc.board import client, ports
from plantrc.board.status import read_status
from plantrc.errors import PlantrcError
from plantrc.experiment import make_way
from plantrc.files import lock_folder
from plantrc.importers.loading import load_dataset
from plantrc.monitoring.screen import describe
from plantrc.recording import parts
from plantrc.recording.recorder import record, record_board
from plantrc.run.account import account_for
from plantrc.run.events import read_events
from plantrc.schedule.csv_format import read_schedule
from support import MIDNIGHT_MS, MINUTE, SECOND, steady_schedule


class Waiting(Event):
    """A stop event whose waits take no real time."""

    def __init__(self, meanwhile):
        super().__init__()
        self.meanwhile, self.count = meanwhile, 0

    def wait(self, timeout=None):
        self.count += 1
        self.meanwhile()
        return self.is_set()


def samples(run):
    return pd.read_parquet(run / "samples")


def gaps(run):
    return [(e["seq"], e["count"], e["cause"]) for e in read_events(run) if e["kind"] == "gap"]


def tap(board):
    """The board's own record of the raw counts that it took."""
    hardware, taken = board.virtual.board.hardware, []
    sample = hardware.sample
    hardware.sample = lambda: taken.append(sample()) or taken[-1]
    return lambda: taken


def test_a_run_has_every_column_in_its_units_and_says_what_it_is(board, run):
    schedule = steady_schedule(light=10, temperature=25)
    experiment = board.start(schedule)
    record_board(board.client, run, 5 * MINUTE, plant="Elsanta, 6 weeks")
    table = samples(run)
    assert list(table.columns[:6]) == ["time", "seq", "boot", "board_time_ms", "time_source", "span_ms"]
    assert list(table.time) == list(pd.date_range("2026-03-02", periods=300, freq="s", tz="UTC"))
    assert list(table.board_time_ms) == list(table.seq * 1000) == list(range(0, 300_000, 1000))
    assert (set(table.boot), set(table.time_source), set(table.span_ms)) == ({1}, {"host"}, {1000})
    assert (table.leaf_thickness_3 == table.raw_leaf_thickness_3 / 32).all()
    assert np.allclose(table.air_temperature, -45 + 175 * table.raw_air_temperature / 65535)
    assert np.allclose(table.par, 150, rtol=0.02)
    assert np.allclose(table.requested_temperature, 25, atol=0.007)
    assert table.applied_temperature.iloc[[0, -1]].tolist() == pytest.approx([20, 25], abs=0.05)  # it slews

    manifest = json.loads((run / "manifest.json").read_text(encoding="utf-8"))
    assert (manifest["version"], manifest["experiment_id"], manifest["simulated"]) == (1, experiment.id, True)
    assert (manifest["plant"], manifest["simulation"]) == ("Elsanta, 6 weeks", "plant")
    assert manifest["schedule_ends_utc"] == "2026-03-10T00:00:00Z"
    assert manifest["columns"]["transpiration"] == {"unit": "mmol/m²/s", "role": "target"}
    assert list(manifest["columns"]) == list(table.columns[7:])
    assert read_schedule(run / "schedule.csv") == schedule
    assert (run / "rig.toml").read_text(encoding="utf-8") == board.client.rig_text
    assert load_dataset(run).simulated and load_dataset(run / "samples").simulated


def test_a_failed_sensor_is_null(board, run):
    board.start()
    board.run_for(3 * SECOND)
    del board.virtual.bench.buses[1].chips[0x44]
    record_board(board.client, run, 5 * SECOND)
    table = pq.read_table(run / "samples")
    nulls = {name: table[name].null_count for name in table.column_names if table[name].null_count}
    assert nulls == dict.fromkeys(["air_temperature", "humidity", "raw_air_temperature", "raw_humidity"], 2)


@pytest.mark.parametrize("seed", range(2))
def test_no_link_fault_changes_loses_or_repeats_a_sample(board, run, seed):
    draws, faults = random.Random(seed), []

    def tamper(data):
        cut = draws.randrange(len(data) + 1)
        choices = [
            b"",
            data * 2,
            data[:cut],
            data[:cut] + b"\x03" + data[cut + 1 :],
            draws.randbytes(30) + data,
        ]
        faults.append(draws.random() < 0.4)
        return draws.choice(choices) if faults[-1] else data

    taken = tap(board)
    board.tamper = tamper
    board.start()
    board.run_for(5 * MINUTE)
    for minutes in (2, 9, 20):
        record_board(board.client, run, minutes * MINUTE)
    assert sum(faults) > 50
    assert list(samples(run).seq) == list(range(1200))
    assert samples(run).filter(like="raw_").to_numpy().tolist() == taken()[:1200]


def test_the_folder_reads_whole_at_every_step_and_the_board_forgets_only_what_is_in_it(
    board, run, monkeypatch
):
    monkeypatch.setattr(parts, "_FULL_ROWS", 200)
    monkeypatch.setattr(parts, "_FULL_MS", 0)
    lengths = []

    def look(recording):
        seqs = list(samples(run).seq)
        assert seqs == list(range(len(seqs))) and board.client.status().experiment.stored_seq <= len(seqs)
        lengths.append(len(seqs))

    board.start()
    record_board(board.client, run, 15 * MINUTE, on_progress=look)
    assert len(set(lengths)) > 5
    assert 3 <= len(list((run / "samples").iterdir())) <= 5


def test_a_full_disk_is_waited_out_and_loses_nothing(board, run, monkeypatch):
    def no_space(table, path, **options):
        path.write_bytes(b"PAR1 and no more")
        assert {each.suffix for each in (run / "samples").iterdir()} == {".parquet"}  # or polars refuses it
        raise OSError(errno.ENOSPC, "No space left on device")

    def meanwhile():
        assert len(samples(run)) == board.client.status().experiment.stored_seq == 60
        board.run_for(MINUTE)
        if waiting.count == 3:
            monkeypatch.undo()

    board.start()
    record_board(board.client, run, MINUTE)
    monkeypatch.setattr(pq, "write_table", no_space)
    stop = Event()
    with pytest.raises(PlantrcError, match=r"No space left on device.*The board keeps"):
        record_board(
            board.client, run, 5 * MINUTE, stop=stop, on_progress=lambda r: r.disk_error and stop.set()
        )
    waiting = Waiting(meanwhile)
    record_board(board.client, run, 5 * MINUTE, stop=waiting)
    assert waiting.count == 3 and list(samples(run).seq) == list(range(300))
    assert [e["kind"] for e in read_events(run)][-3:] == ["disk_failed", "disk_restored", "recording_ended"]
    assert not list(run.rglob("*.tmp"))


def test_a_failing_disk_does_not_blind_the_watcher(board, run, monkeypatch):
    def no_space(*args, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    def update(update):
        if update.recording.disk_error and update.rows:
            seen.extend(update.rows.seq)
            assert board.client.status().experiment.stored_seq == 60

    board.start()
    record_board(board.client, run, MINUTE)
    monkeypatch.setattr(pq, "write_table", no_space)
    seen, watcher = [], SimpleNamespace(begin=lambda run, rig: None, update=update)
    record_board(board.client, run, 5 * MINUTE, stop=Waiting(monkeypatch.undo), watcher=watcher)
    assert seen[-150:] == list(range(150, 300)) and list(samples(run).seq) == list(range(300))


def test_a_board_that_is_heard_is_asked_again_without_waiting_however_often_it_takes(board):
    def tamper(data):
        return data[:50] + data[51:] if len(data) > 100 and next(damaged, False) else data

    damaged, connection = iter([True] * 50), board.client.connection
    connection.resend_after_silence_s, connection.resend_after_noise_s, connection.max_tries = 600, 600, 1
    board.tamper = tamper
    assert board.client.status().boot == 1 and connection.resent_requests == 50
    damaged = itertools.repeat(True)
    with pytest.raises(PlantrcError, match="arrives damaged"):
        board.client.status()


def test_an_existing_run_waits_for_a_board_that_is_not_back_yet(tmp_path, run, cli):
    cli("init", tmp_path)
    port = f"sim:{tmp_path / 'flash'}"
    cli("upload", tmp_path / "schedule.csv", "--port", port, "--start")
    record(run, port, duration="5s")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "open_transport", lambda port: ports.open_transport("no/such/port"))
        with pytest.raises(PlantrcError, match="cannot open"):
            record(tmp_path / "new", port, stop=Waiting(pytest.fail))
        said = []
        assert record(run, port, duration="9s", stop=Waiting(patch.undo), notify=said.append).samples == 9
    assert len(said) == 1 and "cannot open" in said[0]
    with pytest.raises(PlantrcError, match="from a virtual board; name that with --port"):
        record(run, stop=Waiting(pytest.fail))


def test_samples_from_after_the_schedule_are_told_apart_from_a_part_left_behind(board, run, monkeypatch):
    experiment, said = board.start(steady_schedule(2 * MINUTE)), []
    record_board(board.client, run, 119 * SECOND)
    board.run_for(MINUTE)
    board.client.stop(experiment.id)
    assert not read_status(board.client).schedule_recorded
    record_board(board.client, run)
    assert read_status(board.client).schedule_recorded
    monkeypatch.chdir(run.parent)
    make_way(board.client, False, said.append)
    assert "all from after its schedule's end" in said[0]


def test_a_run_folder_that_has_gone_is_waited_for_and_not_made_anew(board, run, tmp_path):
    def unmount(recording):
        if recording.samples == 40 and not waiting.count:
            run.rename(tmp_path / "away")

    board.start()
    waiting = Waiting(lambda: run.exists() or (tmp_path / "away").rename(run))
    record_board(board.client, run, 3 * MINUTE, on_progress=unmount, stop=waiting)
    assert waiting.count == 1 and list(samples(run).seq) == list(range(180))


def test_a_gap_is_logged_once_even_if_the_recorder_died_before_the_rows_around_it(board, run, monkeypatch):
    board.start()
    board.run_for(55 * SECOND)
    board.power_cut(MINUTE)
    board.run_for(10 * SECOND)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(parts.SampleParts, "append", lambda self, rows: 1 / 0)
        record_board(board.client, run, 5 * MINUTE)
    with (run / "events.jsonl").open("a") as events:
        events.write('{"kind": "cut sho')
    recording = record_board(board.client, run, 5 * MINUTE)
    assert gaps(run) == [(51, 66, "power cut or reset")]
    assert list(samples(run).seq) == [*range(51), *range(117, 300)]
    assert (recording.samples, recording.missing_samples) == (234, 66)
    assert describe(record_board(board.client, run, 5 * MINUTE)).endswith("66 missing (power cut or reset)")
    assert account_for(run).ok


def test_an_interrupt_at_a_bad_moment_stores_nothing_twice(board, run, monkeypatch):
    def interrupted(self, rows, append=parts.SampleParts.append):
        monkeypatch.undo()
        append(self, rows)
        raise KeyboardInterrupt

    board.start()
    monkeypatch.setattr(parts.SampleParts, "append", interrupted)
    with pytest.raises(KeyboardInterrupt):
        record_board(board.client, run, 2 * MINUTE)
    record_board(board.client, run, 2 * MINUTE)
    assert list(samples(run).seq) == list(range(120))


def test_recording_ends_with_the_schedule_or_the_experiment_or_when_told(board, run):
    experiment = board.start(steady_schedule(2 * MINUTE))
    stop = Event()
    recording = record_board(
        board.client, run, stop=stop, on_progress=lambda r: r.samples == 40 and stop.set()
    )
    assert (len(samples(run)), recording.experiment_running) == (40, True)
    board.run_for(MIDNIGHT_MS + 150 * SECOND - board.virtual.bench.utc_ms)
    assert record_board(board.client, run).samples == 120
    board.client.stop(experiment.id)
    assert record_board(board.client, run, 60 * MINUTE).samples == len(samples(run)) == 150


def test_a_second_folder_must_be_asked_for_and_says_where_the_first_samples_went(board, run, tmp_path):
    board.start()
    record_board(board.client, tmp_path / "first", MINUTE)
    with pytest.raises(PlantrcError, match="being recorded to another folder"):
        record_board(board.client, run, 2 * MINUTE)
    assert not run.exists()
    record_board(board.client, run, 2 * MINUTE, new_folder=True)
    assert (gaps(run), samples(run).seq[0]) == ([(0, 60, "recorded to another folder")], 60)


def test_text_from_the_board_is_kept(board, run):
    board.start()
    board.client.connection.transport._answers += b"MemoryError: oh\r\n" + b"AYA5" * 20 + b"\n"
    record_board(board.client, run, SECOND)
    assert [event["text"] for event in read_events(run) if event["kind"] == "board_text"] == [
        "MemoryError: oh"
    ]


def test_refusals_change_nothing(make_board, run, tmp_path):
    board, other = make_board(), make_board()
    with pytest.raises(PlantrcError, match="no experiment to record"):
        record_board(board.client, run)
    assert not run.exists()
    board.start(), other.start()
    record_board(board.client, run, MINUTE)
    before = {path: path.stat().st_mtime_ns for path in run.rglob("[!.]*")}
    with pytest.raises(PlantrcError, match="record it to a new folder"):
        record_board(other.client, run)
    with pytest.raises(PlantrcError, match="is not a run folder"):
        record_board(board.client, tmp_path)
    lock = lock_folder(run, "")
    with pytest.raises(PlantrcError, match="another plantrc record"):
        record_board(board.client, run)
    lock.close()
    assert before == {path: path.stat().st_mtime_ns for path in run.rglob("[!.]*")}
