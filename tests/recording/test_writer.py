"""Blocks made by hand, so that any overlap and any fault can be had at will."""

import multiprocessing

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import tomlkit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plantrc.errors import PlantrcError
from plantrc.files import lock_folder
from plantrc.recording import changes, parts
from plantrc.recording.folder import prepare_run_folder
from plantrc.recording.recorder import record_board
from plantrc.recording.rewriting import rewrite_samples
from plantrc.recording.rows import RowDecoder
from plantrc.recording.writer import RunWriter
from plantrc.run.account import account_for
from plantrc.run.events import append_events, read_events
from plantrc.run.gaps import read_gaps
from plantrc.run.parts import list_parts
from plantrc_protocol.blocks import CLOCK_FROM_START, GAP_RESET, Block, pack_row, row_format
from support import MIDNIGHT_MS, MINUTE, steady_schedule

NO_END = 1 << 32


class Desk:
    def __init__(self, board):
        self.client, self.experiment = board.client, board.start()
        self.decoder = RowDecoder(board.client.description, board.client.rig)

    def writer(self, run):
        prepare_run_folder(run, self.client, self.experiment, MIDNIGHT_MS, None)
        return RunWriter(run, self.decoder)

    def block(self, seq, end_seq, span_bits=0, change=lambda seq, row: None):
        """Each field holds the seq at which its row begins, but for the trips."""
        types = self.client.description.field_types
        block = Block(CLOCK_FROM_START, 1, seq, seq * 1000, MIDNIGHT_MS + seq * 1000, None, GAP_RESET)
        block.end_seq, block.span_bits = end_seq, span_bits
        for first in map(block.row_seq, range(block.row_count)):
            row = [first % 4000] * (len(types) - 1) + [0]
            change(first, row)
            block.data += pack_row(row_format(types), row)
        return block

    def store(self, run, *blocks):
        writer = self.writer(run)
        for block in blocks:
            writer.add(block, NO_END)
        writer.store()
        return writer


@pytest.fixture
def desk(board):
    return Desk(board)


def faults(run):
    return [
        (event["seq"], event["kind"], event.get("channel") or event.get("output") or event.get("trip"))
        for event in read_events(run)
        if event["kind"] not in ("boot", "gap")
    ]


def test_an_average_that_straddles_stored_samples_leaves_a_gap_and_the_rest_are_kept(desk, run):
    desk.store(run, desk.block(0, 10))
    assert desk.store(run, desk.block(0, 37, span_bits=3)).next_seq == desk.writer(run).next_seq == 37
    rows = pd.read_parquet(run / "samples")[10:]
    assert rows[["seq", "span_ms", "raw_par"]].to_numpy().tolist() == [
        [16, 8000, 16],
        [24, 8000, 24],
        [32, 5000, 32],
    ]
    assert rows.time.iloc[0] == pd.Timestamp("2026-03-02 00:00:16Z")
    assert account_for(run).lines() == [
        "37 samples over 37s; each is stored once or lies in a gap",
        "  10 stored at the full rate",
        "  21 averaged into 3 rows of up to 8s",
        "   6 missing in 1 gap, 6s: averaged with stored samples",
    ]


def test_a_long_part_is_rewritten_once_a_minute_and_no_crash_loses_or_repeats_its_tail(
    desk, run, monkeypatch
):
    def visible():
        seqs = list(pd.read_parquet(run / "samples").seq)
        assert seqs == list(range(len(seqs))) and account_for(run).ok
        return len(seqs)

    monkeypatch.setattr(parts, "_FULL_ROWS", 50)
    writer, lengths = desk.writer(run), []
    for seq in range(0, 175, 25):
        writer.add(desk.block(seq, seq + 25), NO_END)
        writer.store()
        lengths.append(visible())
    assert (lengths, writer.stored_seq) == ([25, 50, 50, 50, 125, 125, 125], 175)
    tail = (run / "tail.parquet").read_bytes()
    assert desk.writer(run).next_seq == visible() == 175
    (run / "tail.parquet").write_bytes(tail)  # as if the recorder had died before deleting it
    writer = desk.store(run, desk.block(175, 180))
    assert visible() == 175
    writer.store(publish=True)
    assert visible() == 180 and not (run / "tail.parquet").exists()


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(-20, 5), st.integers(0, 30), st.integers(0, 3), st.booleans()), max_size=6)
)
def test_any_blocks_and_crashes_leave_every_seq_on_record_once(desk, tmp_path_factory, steps):
    run = tmp_path_factory.mktemp("run")
    writer = desk.writer(run)
    for offset, count, span_bits, dies_before_rows in steps:
        seq = max(writer.next_seq + offset, 0)
        writer.add(desk.block(seq, seq + count, span_bits), NO_END)
        writer.add(desk.block(seq + count + 2, seq + count + 4), NO_END)
        with pytest.MonkeyPatch.context() as patch:
            if dies_before_rows:
                patch.setattr(parts.SampleParts, "append", lambda self, rows: None)
            writer.store()
        assert account_for(run).ok
        writer = desk.writer(run)
    rows = pd.read_parquet(run / "samples")
    covered = [seq for row in rows.itertuples() for seq in range(row.seq, row.seq + row.span_ms // 1000)]
    covered += [seq for gap in read_gaps(run) for seq in range(gap.seq, gap.end_seq)]
    assert sorted(covered) == list(range(writer.next_seq)) and list(rows.raw_par) == list(rows.seq)


def test_faults_in_the_rows_become_events_once_even_across_recorders(desk, run):
    fields = desk.decoder.fields

    def spoil(seq, row):
        row[fields["par"]] = None if 5 <= seq < 25 else 1
        row[fields["applied_humidity"]] = None if seq == 7 else 1
        row[-1] = 0b10 * (seq >= 18)

    desk.store(run, desk.block(0, 20, change=spoil))
    desk.store(run, desk.block(0, 40, change=spoil))
    assert faults(run) == [
        (5, "sensor_failed", "par"),
        (7, "output_failed", "humidity"),
        (8, "output_recovered", "humidity"),
        (18, "trip_began", desk.client.rig.trip_names[1]),
        (25, "sensor_recovered", "par"),
    ]
    assert read_events(run)[-1]["time"] == "2026-03-02T00:00:25Z"
    assert list(pd.read_parquet(run / "samples").trips) == [0] * 18 + [2] * 22


def test_a_loose_wire_does_not_fill_the_log_and_a_slow_sensor_is_no_fault(desk, run, monkeypatch):
    def spoil(seq, row):
        row[0] = None if seq % 2 and seq < 1000 else 1
        row[desk.decoder.fields["humidity"]] = None if seq % 5 or seq > 1500 else 1

    monkeypatch.setattr(
        changes, "reading_interval_ms", lambda rig, name: 7000 if name == "humidity" else 1000
    )
    desk.store(run, desk.block(0, 2000, change=spoil))
    loose = [kind for _, kind, name in faults(run) if name != "humidity"]
    assert 20 <= len(loose) <= 25 and loose[-1] == "sensor_recovered"
    assert [fault for fault in faults(run) if fault[2] == "humidity"] == [(1507, "sensor_failed", "humidity")]


def keep_writing(desk, run):
    writer = desk.writer(run)
    for seq in range(0, 600, 10):
        writer.add(desk.block(seq, seq + 10), NO_END)
        writer.store()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_pandas_reads_a_whole_run_at_any_instant_while_another_process_writes(desk, run, monkeypatch):
    monkeypatch.setattr(parts, "_FULL_ROWS", 100)
    monkeypatch.setattr(parts, "_FULL_MS", 0)
    desk.writer(run)
    writing = multiprocessing.get_context("fork").Process(target=keep_writing, args=(desk, run))
    writing.start()
    while writing.is_alive():
        seqs = list(pd.read_parquet(run / "samples", columns=["seq"]).seq)
        assert seqs == list(range(len(seqs)))
    assert writing.exitcode == 0 and len(list_parts(run)) == 6


def flip_a_stored_bit(path):
    chunk, data = pq.read_metadata(path).row_group(0).column(9), bytearray(path.read_bytes())
    data[chunk.data_page_offset - 1] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("harm", "problem"),
    [
        (lambda run, paths: paths[1].unlink(), "seq 20 to 39: neither stored nor in a gap"),
        (lambda run, paths: paths[2].unlink(), "seq 40 to 59: neither stored nor in a gap"),
        (
            lambda run, paths: paths[1].with_stem("part-000000000021").write_bytes(paths[1].read_bytes()),
            "seq 20 to 39: on record more than once",
        ),
        (
            lambda run, paths: append_events(run, [{"kind": "gap", "seq": 3, "count": 2, "cause": "none"}]),
            "seq 3 to 4: on record more than once",
        ),
        (lambda run, paths: paths[0].write_bytes(paths[0].read_bytes()[:-9]), "is damaged"),
        (lambda run, paths: flip_a_stored_bit(paths[0]), "is damaged"),
    ],
)
def test_the_account_finds_what_is_lost_repeated_or_damaged(desk, run, monkeypatch, harm, problem):
    monkeypatch.setattr(parts, "_FULL_ROWS", 20)
    monkeypatch.setattr(parts, "_FULL_MS", 0)
    for seq in (0, 20, 40):
        desk.store(run, desk.block(seq, seq + 20))
    append_events(run, [{"kind": "recording_ended", "seq": 60}])
    assert account_for(run).to_json().items() >= {"ok": True, "samples": 60, "stored": 60}.items()
    harm(run, list_parts(run))
    account = account_for(run)
    assert not account.ok and problem in "\n".join(account.lines())


def test_a_recalibrated_run_goes_on_with_its_new_calibration(board, run):
    def double(table):
        return table.set_column(table.column_names.index("par"), "par", pc.multiply(table["par"], 2))

    board.start(steady_schedule(light=10))
    record_board(board.client, run, MINUTE)
    points = board.client.rig.channels["par"].calibration
    rig = tomlkit.parse(board.client.rig_text)
    rig["channels"]["par"]["calibration"] = [[counts, 2 * value] for counts, value in points]
    lock = lock_folder(run, "")
    with pytest.raises(PlantrcError, match="record is writing"):
        rewrite_samples(run, double)
    lock.close()
    with pytest.raises(PlantrcError, match="must keep the rows"):
        rewrite_samples(run, lambda table: table[1:])
    assert rewrite_samples(run, double, tomlkit.dumps(rig)) == 60
    record_board(board.client, run, 2 * MINUTE)
    rows = pd.read_parquet(run / "samples")
    assert rows.raw_par[60:].any()
    assert list(rows.par) == pytest.approx(list(2 * rows.raw_par * points[1][1] / points[1][0]))
