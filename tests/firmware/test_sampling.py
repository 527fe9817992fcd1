import random
import struct

import pytest

from plantrc.sim.chips import Chip, Ds3231
from plantrc.sim.folder import FolderStorage
from plantrc_firmware.clock import TICKS_MASK, Uptime
from plantrc_protocol import blocks
from support import DAY, HOUR, MIDNIGHT_MS, MINUTE, SECOND, steady_schedule


def missing_fields(board):
    types = board.client.description.field_types
    row = board.blocks()[-1].rows[-struct.calcsize(blocks.row_format(types)) :]
    bits = int.from_bytes(row[2 * len(types) :], "little")
    return [index for index in range(len(types)) if bits >> index & 1]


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
    taken_ms, sample_row = [], firmware.hardware.sample_row
    firmware.hardware.sample_row = lambda: taken_ms.append(bench.utc_ms) or sample_row()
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
    board.run_for(SECOND)
    assert (missing_fields(board), board.chamber()[0]) == ([], 32)


def test_with_no_host_every_sample_waits_and_once_stored_it_leaves_the_flash(board):
    experiment = board.start()
    board.run_for(HOUR)
    assert board.seqs() == list(range(3600))
    assert len(list(board.folder.glob("journal-*"))) > 5
    board.client.fetch(experiment.id, 3600, 2000)
    assert set(board.seqs()) >= set(range(2000, 3600)) and min(board.seqs()) > 1000
    board.client.fetch(experiment.id, 3600, 3600)
    assert list(board.folder.glob("journal-*")) == []


def test_a_host_that_stores_every_20_s_keeps_samples_out_of_the_flash(board, monkeypatch):
    experiment = board.start()
    monkeypatch.setattr(board.virtual.board._journal, "append", lambda block: pytest.fail("written to flash"))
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
    assert abs(last.end_seq * SECOND - (board.virtual.bench.utc_ms - MIDNIGHT_MS)) <= 2 * SECOND


def test_without_a_battery_clock_it_resumes_past_every_used_seq_and_says_so(board, monkeypatch):
    board.start()
    monkeypatch.setattr(Ds3231, "read", Chip.read)
    board.run_for(19 * MINUTE)
    board.power_cut(HOUR)
    board.run_for(5 * SECOND)
    last = board.blocks()[-1]
    assert last.clock == blocks.CLOCK_LOST
    assert 19 * 60 < last.seq <= 20 * 60 + 2


def test_a_full_flash_keeps_the_oldest_samples_names_the_gap_and_plays_on(board, monkeypatch):
    board.start(steady_schedule(light=5))
    board.run_for(MINUTE)
    monkeypatch.setattr(FolderStorage, "capacity_bytes", 256 * 1024)
    board.run_for(29 * MINUTE + 10 * SECOND)
    ((lost_from, lost_until, cause),) = gaps(board)
    # A block spans 50 s, so it has 51 rows; ten fit in the file that was already open.
    assert (lost_from, lost_until, cause) == (10 * 51, 35 * 51, blocks.GAP_STORAGE_FULL)
    assert (board.chamber()[0], board.client.status().faults) == (5, ["storage_full"])
    board.power_cut(5 * SECOND)
    assert [cause for _, _, cause in gaps(board)] == [blocks.GAP_STORAGE_FULL]
    experiment = board.client.status().experiment
    board.client.fetch(experiment.id, experiment.next_seq, experiment.next_seq)
    assert board.client.status().faults == []


def test_a_torn_journal_file_loses_only_its_last_block(board):
    board.start()
    board.run_for(155 * SECOND)
    (path,) = board.folder.glob("journal-*")
    path.write_bytes(path.read_bytes()[:-100])
    board.power_cut(10 * SECOND)
    board.run_for(2 * MINUTE)
    assert [(start, cause) for start, _, cause in gaps(board)] == [(102, blocks.GAP_RESET)]
    assert board.seqs()[-1] > 270
