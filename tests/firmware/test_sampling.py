import random

import pytest

from plantrc.board.unpacking import unpack_rows
from plantrc_firmware.clock import TICKS_MASK, Uptime
from plantrc_firmware.hardware import Hardware
from plantrc_protocol import blocks
from support import DAY, HOUR, MIDNIGHT_MS, MINUTE, SECOND, steady_schedule


def missing_fields(board):
    rows = unpack_rows(board.blocks(), board.client.description.field_types)
    return list(rows.missing[:, -1].nonzero()[0])


def gaps(board):
    found, next_seq = [], 0
    for block in board.blocks():
        assert block.seq >= next_seq
        if block.seq > next_seq:
            found.append((next_seq, block.seq, block.gap_cause))
        next_seq = block.end_seq
    return found


def test_uptime_counts_on_through_wraps_of_the_tick_counter():
    ticks = iter([TICKS_MASK - 5, 4, 1 << 29, TICKS_MASK, 0])
    uptime = Uptime(lambda: next(ticks), None)
    assert [uptime.now_ms() for _ in range(4)] == [10, 6 + (1 << 29), 6 + TICKS_MASK, 7 + TICKS_MASK]


def test_lateness_never_adds_up_even_across_two_tick_wraps(make_board):
    board = make_board(period="30m")
    board.start(steady_schedule(20 * DAY))
    firmware, bench = board.virtual.board, board.virtual.bench
    bench.world.advance = lambda duration_s: None  # the plant plays no part here
    firmware.hardware.step = lambda utc_ms: DAY  # nor do the trips, which would read the sensors in between
    firmware.hardware.read_battery_clock_s = firmware.time.ticks._read_s = lambda: None
    firmware._checkpoint = lambda: setattr(firmware, "_checkpoint_due_ms", 99 * DAY)
    taken_ms, sample = [], firmware.hardware.sample
    firmware.hardware.sample = lambda: taken_ms.append(bench.utc_ms) or sample()
    oversleep = random.Random(1)
    while bench.utc_ms < MIDNIGHT_MS + 13 * DAY - MINUTE:
        bench.sleep_ms(firmware.step() + oversleep.randint(0, 200))
    lateness_ms = [taken - MIDNIGHT_MS - seq * 30 * MINUTE for seq, taken in enumerate(taken_ms)]
    assert len(lateness_ms) == 13 * 48
    assert min(lateness_ms) >= 0 and max(lateness_ms) <= 200


def test_samples_that_a_stall_made_late_are_a_gap_with_that_cause(board):
    board.start()
    board.run_for(10 * SECOND)
    board.virtual.bench.sleep_ms(3500)
    board.run_for(5 * SECOND)
    assert gaps(board) == [(10, 13, blocks.GAP_LATE)]


def test_a_dead_chip_gives_nulls_only_for_its_own_channels_and_is_tried_again(board):
    board.start()
    chips = board.virtual.bench.buses[0].chips
    board.run_for(2 * SECOND)
    removed = chips.pop(0x49)
    board.run_for(SECOND)
    assert missing_fields(board) == [4, 5, 6, 7]
    chips[0x49] = removed
    board.run_for(SECOND)
    assert missing_fields(board) == []


def test_an_output_that_did_not_answer_is_not_recorded_as_applied_and_is_soon_tried_again(board):
    removed = board.virtual.bench.buses[1].chips.pop(0x21)
    board.start(steady_schedule(light=32))
    board.run_for(SECOND)
    assert missing_fields(board) == [24]
    assert board.chip(1, 0x23).pins == 0
    board.virtual.bench.buses[1].chips[0x21] = removed
    board.run_for(2 * SECOND)
    assert (missing_fields(board), board.chamber()[0]) == ([], 32)


def test_with_no_host_every_sample_waits_and_once_stored_it_leaves_the_flash(board):
    experiment = board.start()
    board.run_for(HOUR)
    assert board.seqs() == list(range(3600))
    assert len(list(board.folder.glob("journal*"))) > 2
    board.client.fetch(experiment.id, 3600, 2000)
    assert set(board.seqs()) >= set(range(2000, 3600))
    board.client.fetch(experiment.id, 3600, 3600)
    assert list(board.folder.glob("journal*")) == []


def test_a_host_that_stores_every_20_s_keeps_samples_out_of_the_flash(board, monkeypatch):
    experiment = board.start()
    monkeypatch.setattr(
        board.virtual.board.backlog.journal, "append", lambda block: pytest.fail("written to flash")
    )
    for seq in range(20, 300, 20):
        board.run_for(20 * SECOND)
        assert board.client.fetch(experiment.id, seq, seq)[1][-1].end_seq == seq


@pytest.mark.parametrize("outage_ms", [0, 300, 45 * SECOND, DAY])
def test_a_power_cut_costs_at_most_50_s_and_no_seq_is_used_twice(board, outage_ms):
    board.start()
    board.run_for(149 * SECOND + 600)
    board.power_cut(outage_ms)
    board.run_for(10 * SECOND)
    ((lost_from, lost_until, cause),) = gaps(board)
    assert (lost_from, cause) == (102, blocks.GAP_RESET)
    assert 150 <= lost_until <= 152 + outage_ms // 1000
    last = board.blocks()[-1]
    assert (last.boot, last.clock) == (2, blocks.CLOCK_FROM_BATTERY)
    assert last.utc_ms == MIDNIGHT_MS + last.seq * SECOND
    assert abs(board.client.status().utc_ms - board.virtual.bench.utc_ms) <= 2


@pytest.mark.parametrize("outage_ms", [2 * SECOND, 9 * HOUR])
def test_without_a_battery_clock_it_goes_on_from_its_checkpoint_until_the_host_tells_the_time(
    board, monkeypatch, outage_ms
):
    monkeypatch.setattr(Hardware, "read_battery_clock_s", lambda hardware: None)
    board.power_cut(0)
    board.start()
    board.run_for(4 * MINUTE + 15 * SECOND)
    board.power_cut(outage_ms)
    board.run_for(5 * SECOND)
    last = board.blocks()[-1]
    assert (last.clock, last.seq, board.client.status().faults) == (blocks.CLOCK_LOST, 301, ["time_lost"])

    board.client.give_time()
    board.run_for(5 * SECOND)
    status, last = board.client.status(), board.blocks()[-1]
    assert (status.utc_ms, status.faults) == (board.virtual.bench.utc_ms, [])
    assert (last.clock, last.row_count) == (blocks.CLOCK_FROM_HOST, 5)
    assert {cause for _, _, cause in gaps(board)} == {blocks.GAP_RESET}


def test_a_board_that_knows_the_time_is_not_stepped_and_watches_its_battery_clock(make_board):
    board = make_board(period="10s")
    board.virtual.bench.crystal_ppm = 100
    board.start()
    board.run_for(HOUR)
    board.client.give_time()
    assert board.client.status().utc_ms - board.virtual.bench.utc_ms == 360
    second, board_time_ms = board.client.read_clock().tick
    assert board_time_ms > 49 * MINUTE
    assert abs((second * SECOND - MIDNIGHT_MS) * 1.0001 - board_time_ms) <= 5


def test_a_torn_journal_file_loses_only_its_last_block(board):
    board.start()
    board.run_for(155 * SECOND)
    (path,) = board.folder.glob("journal*")
    path.write_bytes(path.read_bytes()[:-100])
    (board.folder / "card.img").write_bytes(b"")
    board.power_cut(10 * SECOND)
    board.run_for(2 * MINUTE)
    assert [(start, cause) for start, _, cause in gaps(board)] == [(102, blocks.GAP_RESET)]
    assert board.seqs()[-1] > 270
