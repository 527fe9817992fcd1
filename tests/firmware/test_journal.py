import random

import pytest

from campaign.flash import PowerCut
from campaign.store import Store
from plantrc_protocol import blocks

CARD = {"sector_count": 1 << 16}


def holes(rows):
    ends = rows.seq + rows.span
    return [(int(end), int(seq)) for end, seq in zip(ends, rows.seq[1:], strict=False) if seq > end]


def test_as_flash_fills_old_samples_are_averaged_and_no_stretch_is_blind():
    store = Store()
    store.sample(70_000, slices=6)
    rows = store.checked_rows()
    assert (rows.seq[0], rows.span.sum(), holes(rows)) == (0, 70_000, [])
    assert rows.span[1] == store.backlog.journal.coarsest_span >= 16 and (rows.span[-5000:] == 1).all()


def test_at_a_long_period_blocks_are_merged_before_anything_is_averaged():
    store = Store(period_ms=60_000)
    store.sample(3000)
    assert 3000 * (blocks.HEADER_BYTES + 9) > 52 * 4096 - 128 * 1024  # or there would have been no need
    assert list(store.checked_rows().seq) == list(range(3000))


@pytest.mark.parametrize("card", [None, CARD])
def test_a_power_cut_at_any_write_costs_only_what_was_in_memory(card):
    store, chance, cuts = Store(card=card, block_count=48), random.Random(1), []
    for _ in range(60):
        store.chip.fuse.writes_left = chance.randrange(150)
        with pytest.raises(PowerCut):
            store.sample(100_000, slices=chance.choice([4, 10_000]))
        cuts.append(store.next_seq)
        store.power_on()
    store.sample(10)
    rows = store.checked_rows()
    assert all(until in cuts and until - start <= 55 * 2 for start, until in holes(rows))
    assert (rows.span.max() == 1) == bool(card) and store.backlog.journal.coarsest_span > 1


def test_what_the_host_has_stored_leaves_the_flash_even_while_it_is_being_averaged():
    store = Store()
    empty_bytes = store.storage.free_bytes()
    while not store.backlog.journal._averaging:
        store.sample(50, slices=6)
    store.sample(200, slices=6)
    store.backlog.forget(5000)
    store.sample(20_000)
    rows = store.checked_rows()
    assert 2000 < rows.seq[0] <= 5000 and holes(rows) == []
    store.backlog.forget(store.next_seq)
    assert store.storage.free_bytes() == empty_bytes


def test_a_flash_that_averaging_cannot_free_names_the_gap():
    store = Store(block_count=20)
    store.sample(10_000)
    *_, kept, after_gap = store.fetch()
    assert store.backlog.storage_full and kept.end_seq < after_gap.seq
    assert after_gap.gap_cause == blocks.GAP_STORAGE_FULL


def test_the_flash_fills_in_while_the_card_is_out_and_the_card_is_used_again():
    store = Store(card=CARD)
    store.sample(5000)
    store.model.present = False
    store.sample(5000)
    assert store.card.state == "missing"
    store.model.insert()
    store.sample(40_000)
    found = store.fetch()
    rows = store.checked_rows()
    while_out = (rows.seq > 5100) & (rows.seq < 9900)
    assert (rows.span[while_out] > 1).all() and rows.span[while_out].sum() > 4700
    assert (rows.span[(rows.seq < 4990) | (rows.seq > 10_000)] == 1).all()
    # Rows that straddle the card's leaving or return are of no use to the host.
    span = rows.span.max()
    assert [(start // span, (until - 1) // span) for start, until in holes(rows)] == [
        (4998 // span,) * 2,
        (9996 // span,) * 2,
    ]
    assert [block.gap_cause for block in found if block.seq == 9996] == [blocks.GAP_AVERAGED]


def test_with_the_card_gone_for_good_the_flash_still_covers_the_whole_run():
    store = Store(card=CARD)
    store.sample(30_000)
    store.model.present = False
    rows = store.checked_rows()
    assert (rows.span.sum(), holes(rows)) == (30_000, [])


def test_a_full_card_gives_way_to_the_flash_and_starts_afresh_once_it_is_fetched():
    store = Store(card={"sector_count": 1024})
    store.sample(8000)
    assert store.card.state == "full" and list(store.checked_rows().seq) == list(range(8000))
    store.backlog.forget(8000)
    store.sample(1000)
    store.power_on()
    assert (store.card.state, store.card.free_blocks) == ("ready", 127 - 19)
    assert store.card.block_from(0).seq == 8000


@pytest.mark.parametrize("slot", [1, 2, 10, 19])
def test_a_damaged_slot_is_passed_over_and_the_flash_supplies_its_samples(slot):
    store = Store(card=CARD)
    store.sample(1020)
    store.model.write_sector(slot * 8, bytes(512))
    store.power_on()
    store.sample(200)
    assert list(store.checked_rows().seq) == list(range(1220))
    assert store.card.block_from(20 * 51 - 1).seq == 19 * 51


def test_a_fast_rig_with_a_card_leaves_the_flash_alone():
    store = Store(card=CARD, period_ms=10)
    erases = sum(store.chip.erases)
    store.sample(20_000, slices=1)
    assert list(store.checked_rows().seq) == list(range(20_000)) and sum(store.chip.erases) == erases


def failing_reads(store, name, count):
    """The next `count` attempts to open that file fail."""
    open_file, left = store.storage.open, iter(range(count))

    def fail_or_open(opened, *mode):
        if opened == name and next(left, None) is not None:
            raise OSError("corrupt")
        return open_file(opened, *mode)

    store.storage.open = fail_or_open


@pytest.mark.parametrize(("failures", "is_lost"), [(2, False), (10**9, True)])
def test_a_file_that_can_never_be_read_costs_only_its_own_samples(failures, is_lost):
    store = Store()
    store.sample(8000)
    file = store.backlog.journal._files[1]
    failing_reads(store, file.name, failures)
    rows = store.checked_rows()
    assert holes(rows) == [(file.seq, file.end_seq)] * is_lost and rows.seq[-1] == 7999


def test_an_unreadable_file_does_not_stop_the_averaging_that_makes_room():
    store = Store()
    store.sample(8000)
    file = store.backlog.journal._files[1]
    failing_reads(store, file.name, 10**9)
    store.sample(25_000)
    assert holes(store.checked_rows()) == [(file.seq, file.end_seq)] and not store.backlog.storage_full
