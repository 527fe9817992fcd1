"""Stored times against the simulation's own, through the real firmware."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from plantrc.experiment import make_way
from plantrc.importers.loading import load_dataset
from plantrc.recording import parts
from plantrc.recording.recorder import record_board
from plantrc.run.account import account_for
from plantrc.run.events import read_events
from support import HOUR, MIDNIGHT_MS, MINUTE, SECOND


def note_true_times(board, truth):
    virtual = board.virtual
    sample = virtual.board.hardware.sample

    def sample_and_note():
        truth[virtual.board.backlog.next_seq] = virtual.bench.utc_ms
        return sample()

    virtual.board.hardware.sample = sample_and_note


def errors_ms(run, truth):
    rows = pd.read_parquet(run / "samples").dropna(subset="time")
    return (rows.time.astype("int64") - rows.seq.map(truth)).abs()


def test_an_ideal_board_stays_on_the_grid_across_power_cuts(make_board, run):
    board = make_board(period="60s")
    board.start()
    for outage_ms in (7 * MINUTE + 123, 871):
        board.run_for(HOUR + 456)
        board.power_cut(outage_ms)
    record_board(board.client, run, 4 * HOUR)
    rows = pd.read_parquet(run / "samples")
    assert list(rows.time.astype("int64")) == list(MIDNIGHT_MS + rows.seq * MINUTE)
    assert dict(zip(rows.boot, rows.time_source, strict=True)) == {
        1: "battery_clock",
        2: "battery_clock",
        3: "host",
    }


def test_stored_parts_are_refitted_once_a_wrong_host_clock_is_put_right(make_board, run, monkeypatch):
    monkeypatch.setattr(parts, "_FULL_ROWS", 60)
    board, truth = make_board(period="60s"), {}
    board.virtual.bench.crystal_ppm = 100
    note_true_times(board, truth)
    board.start()
    read_clock, host_error_ms = board.client.read_clock, -HOUR

    def read_wrong_clock():
        reading = read_clock()
        return reading.model_copy(update={"host_utc_ms": reading.host_utc_ms + host_error_ms})

    def write_and_look(path, table, write=parts.write_part):
        write(path, table)
        assert account_for(run).ok  # which includes that times rise

    monkeypatch.setattr(parts, "write_part", write_and_look)
    board.client.read_clock = read_wrong_clock
    record_board(board.client, run, 3 * HOUR)
    assert errors_ms(run, truth).min() > HOUR - SECOND and len(list((run / "samples").iterdir())) > 1
    host_error_ms = 0
    record_board(board.client, run, 8 * HOUR)
    assert errors_ms(run, truth).max() <= 50


@pytest.fixture
def no_battery(monkeypatch):
    silent = Mock(write=Mock(side_effect=OSError), read=Mock(side_effect=OSError))
    monkeypatch.setattr("plantrc.sim.chips.Ds3231", lambda *_: silent)


def test_a_board_whose_lost_time_runs_ahead_is_recorded_to_the_true_end(no_battery, board, run):
    board.start()
    board.run_for(2 * SECOND)
    board.power_cut(SECOND)
    record_board(board.client, run, 20 * SECOND)
    assert pd.read_parquet(run / "samples").time.iloc[-1] == pd.Timestamp("2026-03-02 00:00:19Z")


def test_without_a_battery_the_host_gives_the_time_and_only_unseen_boots_stay_unknown(
    no_battery, make_board, run
):
    board, truth = make_board(), {}
    board.start()
    for outage_ms in (MINUTE, 3 * SECOND, None):
        note_true_times(board, truth)
        board.run_for(55 * SECOND)
        if outage_ms:
            board.power_cut(outage_ms)
    record_board(board.client, run, 6 * MINUTE)
    rows = pd.read_parquet(run / "samples")
    assert dict(zip(rows.boot, rows.time_source, strict=True)) == {1: "board", 2: "unknown", 3: "host"}
    assert list(rows.time.isna()) == list(rows.boot == 2)
    assert errors_ms(run, truth).max() <= 20 and (np.diff(rows.time.dropna().astype("int64")) > 0).all()
    assert rows.time.iloc[-1] == pd.Timestamp("2026-03-02 00:05:59Z")  # by the time, not by seq
    assert (
        "time_given" in [event["kind"] for event in read_events(run)] and not board.virtual.board.time.is_lost
    )
    assert account_for(run).unknown_time == len(rows) - load_dataset(run).n_rows == (rows.boot == 2).sum()


def test_making_way_saves_every_sample_of_a_board_that_had_lost_the_time(
    no_battery, board, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    experiment = board.start()
    board.run_for(55 * SECOND)
    board.power_cut(HOUR)
    board.run_for(2 * MINUTE)
    make_way(board.client, True, print)
    left = board.client.status().experiment
    assert left.stored_seq == left.next_seq == account_for(f"unrecorded-{experiment.id}").samples
