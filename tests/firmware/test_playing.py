import os
import random
from unittest.mock import Mock

import pandas as pd
import pytest

from plantrc.board.connection import BoardRefused
from plantrc.rig.compiling import outputs_crc
from plantrc.schedule.model import Row, Schedule
from plantrc.sim.chips import Chip, Ds3231
from plantrc.sim.folder import FolderStorage
from plantrc_firmware.storage import Storage
from plantrc_protocol.schedule_table import Record, encode_table
from support import DAY, HOUR, MIDNIGHT_MS, MINUTE, OUTPUTS, SECOND, plantrc, setpoints, steady_schedule

HOLDING_DAY = pytest.approx((20, 4.6, 6.0), abs=0.002)
HOLDING_NIGHT = pytest.approx((0, 3.4, 6.5), abs=0.002)


def settled(board):
    board.run_for(5 * MINUTE)
    return board.chamber()


def lamps_by_the_hour():
    rows = [Row(hour * HOUR, setpoints(light=hour)) for hour in range(24)]
    return Schedule(OUTPUTS, [*rows, Row(DAY, action="repeat", repeat_ms=DAY), Row(8 * DAY, action="end")])


def test_steps_ramps_and_repeats_reach_the_chips_with_no_host(make_board):
    board = make_board(period="1m")
    rows = [
        Row(0, setpoints(0, 20, 60)),
        Row(90 * SECOND, {"light": 9}),
        Row(10 * MINUTE, {"temperature": 30}, "ramp"),
        Row(20 * MINUTE, action="repeat", repeat_ms=20 * MINUTE),
        Row(HOUR, action="end"),
    ]
    board.start(Schedule(OUTPUTS, rows))
    expected = {
        89.9: (0, 21.48),
        90.1: (9, 21.5),
        300.1: (9, 25),
        900: (9, 30),
        1200.1: (0, 29.95),  # the step down is slewed
        2700.1: (9, 25),
    }
    for time_s, (lamps, temperature_c) in expected.items():
        board.run_for(MIDNIGHT_MS + round(time_s * 1000) - board.virtual.bench.utc_ms)
        assert board.chamber() == pytest.approx((lamps, temperature_c / 5, 6), abs=0.003), time_s


@pytest.mark.parametrize(("utc_offset", "lamps"), [("+00:00", 15), ("+10:00", 1), ("-03:30", 11)])
def test_a_schedule_is_joined_at_the_local_time_of_day(make_board, utc_offset, lamps):
    board = make_board(utc_ms=MIDNIGHT_MS + 15 * HOUR, utc_offset=utc_offset)
    board.start(lamps_by_the_hour())
    board.run_for(2 * SECOND)
    assert board.chamber()[0] == lamps


def test_a_schedule_that_is_over_by_this_time_of_day_is_not_started(make_board):
    board = make_board(utc_ms=MIDNIGHT_MS + 15 * HOUR)
    with pytest.raises(BoardRefused, match="time of day"):
        board.start(steady_schedule(2 * HOUR))
    assert board.client.status().experiment is None


def test_the_plant_has_its_day_and_night_before_around_and_after_a_schedule(make_board):
    board = make_board(period="1h")
    assert settled(board) == HOLDING_NIGHT
    experiment = board.start(Schedule(OUTPUTS, [Row(7 * HOUR, setpoints(32)), Row(9 * HOUR, action="end")]))
    board.run_for(6 * HOUR)
    assert board.chamber() == HOLDING_DAY
    board.run_for(HOUR)
    assert board.chamber()[0] == 32
    board.run_for(2 * HOUR)
    assert board.chamber() == HOLDING_DAY
    board.client.stop(experiment.id)
    board.run_for(13 * HOUR)
    assert board.chamber() == HOLDING_NIGHT


def test_stop_hands_over_to_the_holding_programme_at_once(board):
    experiment = board.start(steady_schedule(light=32))
    board.run_for(SECOND)
    board.client.stop(experiment.id)
    board.run_for(1)
    assert board.chamber()[0] == 0 and settled(board) == HOLDING_NIGHT


def test_the_board_keeps_to_the_limits_when_a_host_does_not(make_board):
    board = make_board(period="1m")
    board.virtual.bench.world.advance = lambda duration_s: None  # the plant plays no part here
    draws = random.Random(1)
    records = [
        Record(i * 12 * MINUTE, tuple(draws.choice([0, 4095, 65535]) for _ in OUTPUTS), i % 8)
        for i in range(20)
    ]
    board.client.upload_schedule(encode_table(records, 1000, outputs_crc(board.client.rig)))
    board.client.start(board.client.status().schedule.sha256)
    seen = []
    for _ in range(19 * 12 - 1):
        board.run_for(MINUTE)
        seen.append(board.chamber())
    lamps, temperature_v, humidity_v = zip(*seen, strict=True)
    assert (min(lamps), max(lamps)) == (0, 32)
    assert 11 <= 5 * min(temperature_v) < 11.02 and 32.98 < 5 * max(temperature_v) <= 33
    assert 31 <= 10 * min(humidity_v) < 31.03 and 74.97 < 10 * max(humidity_v) <= 75
    status = board.client.status()
    assert status.requested != status.applied


def test_after_a_power_cut_the_schedule_goes_on_at_the_right_time(make_board):
    board = make_board(period="1m")
    board.start(lamps_by_the_hour())
    board.run_for(2 * HOUR)
    board.power_cut(DAY + 3 * HOUR + MINUTE)
    assert board.chamber()[0] == 5


@pytest.mark.parametrize("outage_ms", [MINUTE, 9 * HOUR])
def test_a_battery_clock_that_was_silent_at_boot_puts_dawn_right_later(make_board, monkeypatch, outage_ms):
    board = make_board(period="1m")
    board.start(lamps_by_the_hour())
    board.run_for(HOUR + 30 * SECOND)
    with monkeypatch.context() as patch:
        patch.setattr(Ds3231, "read", Chip.read)
        board.run_for(10 * MINUTE)  # through a checkpoint, which must not forget the last good reading
        board.power_cut(outage_ms)
    assert board.client.status().faults == ["time_lost"]
    board.run_for(25 * MINUTE)
    status = board.client.status()
    assert abs(status.utc_ms - board.virtual.bench.utc_ms) <= SECOND and status.faults == []
    assert board.chamber()[0] == 1 + outage_ms // HOUR
    assert board.seqs() == sorted(set(board.seqs())) and board.seqs()[-1] == 95 + outage_ms // MINUTE


def test_with_no_battery_clock_the_holding_day_goes_on_from_where_it_was(make_board, monkeypatch):
    board = make_board(period="1h")
    board.client.stop(board.start().id)
    board.run_for(12 * HOUR)
    monkeypatch.setattr(Ds3231, "read", Chip.read)
    board.power_cut(MINUTE)
    assert board.chamber() == HOLDING_DAY


def test_a_damaged_state_costs_neither_the_experiment_nor_its_samples(board):
    experiment = board.start()
    board.run_for(2 * MINUTE)
    (board.folder / "state.json").write_bytes(b'{"boot": 1, "exp')
    board.power_cut(SECOND)
    status = board.client.status()
    assert (status.experiment.id, status.experiment.running, status.faults) == (experiment.id, True, [])
    assert status.boot == 2 and board.seqs() == list(range(102))


def test_a_state_that_cannot_be_read_is_reported_and_the_plant_gets_the_holding_programme(board):
    board.start(steady_schedule(light=32))
    for path in board.folder.glob("*state.json"):
        path.write_bytes(b"")
    board.power_cut(SECOND)
    board.power_cut(SECOND)
    assert (settled(board), board.client.status().faults) == (HOLDING_NIGHT, ["state_unreadable"])
    board.start()
    assert board.client.status().faults == []


def test_with_both_states_lost_the_journal_is_kept_until_it_is_recorded(board, tmp_path):
    board.start(steady_schedule(light=32))
    board.run_for(2 * MINUTE)
    for path in board.folder.glob("*state.json"):
        path.write_bytes(b"")
    board.power_cut(SECOND)
    board.power_cut(SECOND)
    assert (settled(board), board.client.status().faults) == (HOLDING_NIGHT, ["state_unreadable"])
    with pytest.raises(BoardRefused, match="no host has stored"):
        board.start()
    board.virtual.save_world()
    board.virtual.cut_power()
    plantrc("record", tmp_path / "run", "--port", f"sim:{board.folder}")
    samples = pd.read_parquet(tmp_path / "run" / "samples")
    assert list(samples.seq) == list(range(102)) and (samples.applied_light == 32).all()
    assert abs(samples.time.iloc[100].timestamp() - MIDNIGHT_MS / SECOND - 100) < 0.05


def test_flash_that_can_be_neither_measured_nor_changed_still_gives_up_its_samples(board, monkeypatch):
    experiment = board.start()
    board.run_for(2 * MINUTE)
    monkeypatch.setattr(os, "statvfs", Mock(side_effect=OSError), raising=False)
    monkeypatch.setattr(FolderStorage, "free_bytes", Storage.free_bytes)
    monkeypatch.setattr(FolderStorage, "remove", Mock(side_effect=OSError))
    board.power_cut(SECOND)
    board.run_for(5 * SECOND)
    status = board.client.status()
    assert board.seqs()[:102] == list(range(102)) and status.free_bytes == 0
    next_seq = status.experiment.next_seq
    assert board.client.fetch(experiment.id, next_seq, next_seq)[1][-1].end_seq == next_seq


def test_a_chip_that_was_reset_gets_its_setpoint_again(board):
    board.start(steady_schedule(temperature=25))
    board.run_for(3 * MINUTE)
    board.chip(1, 0x58).__init__(lambda: None)
    board.run_for(21 * SECOND)
    assert board.chamber()[1] == pytest.approx(5, abs=0.002)


def test_a_schedule_damaged_in_flash_is_not_played(board):
    board.start(steady_schedule(light=32))
    path = board.folder / "schedule.bin"
    table = path.read_bytes()
    path.write_bytes(table[:-1] + bytes([table[-1] ^ 1]))
    board.power_cut(SECOND)
    assert settled(board) == HOLDING_NIGHT
