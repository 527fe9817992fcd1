"""A finished run, held against what really happened."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd

from plantrc.rig.outputs import to_codes
from plantrc.run.account import account_for
from support import DAY, OUTPUTS, SECOND

PERIOD_MS = SECOND
MOST_LOST_MS = 60 * SECOND
MOST_TIME_ERROR_MS = 50


def audit(run, world, schedule, started_ms, crowded):
    table = pd.read_parquet(run / "samples")
    seqs, spans = table.seq.to_numpy(), table.span_ms.to_numpy() // PERIOD_MS
    assert (seqs[1:] >= (seqs + spans)[:-1]).all(), "a sample is stored twice"
    assert crowded or (spans == 1).all(), "samples were averaged although there was room"
    assert account_for(run).ok, "the account does not add up"
    check_values(table, spans, world)
    stored = [seq for first, span in zip(seqs, spans, strict=True) for seq in range(first, first + span)]
    check_losses(stored, world, started_ms)
    check_times(table, world)
    check_setpoints(world, schedule, started_ms)
    return Counter({"samples": len(stored), "averaged samples": int(spans[spans > 1].sum())})


def check_values(table, spans, world):
    raw = table[[f"raw_{name}" for name in world.rig.channels]].to_numpy(float)
    for seq, span, row in zip(table.seq, spans, raw, strict=True):
        truth = np.mean([world.samples[each][1] for each in range(seq, seq + span)], axis=0)
        # Each level of averaging rounds once more.
        allowed = 0 if span == 1 else 1 + np.log2(span) / 2
        assert abs(row - truth).max() <= allowed, f"seq {seq} has a wrong value"


def check_losses(stored, world, started_ms):
    """Every hole lies at an outage, and is at most 60 s longer than that for each."""
    times_ms = np.array([started_ms - PERIOD_MS, *(world.samples[seq][0] for seq in stored)])
    regained_ms = [now[0] for before, now in pairwise(world.requests) if before[2] and now[2] is False]
    for hole in np.flatnonzero(np.diff(times_ms) > 1.5 * PERIOD_MS):
        from_ms, until_ms = times_ms[hole : hole + 2]
        outages_ms = [end - start for start, end in world.outages if from_ms <= end and start <= until_ms]
        beyond_ms = until_ms - from_ms - PERIOD_MS - sum(outages_ms)
        # A board that is told the time again moves its samples back onto round times.
        realigned_ms = PERIOD_MS * any(from_ms <= time_ms <= until_ms for time_ms in regained_ms)
        assert beyond_ms <= MOST_LOST_MS * len(outages_ms) + realigned_ms, (
            f"{beyond_ms} ms lost before seq {stored[hole]}"
        )
    cuts_ms = np.array([start for start, _ in world.outages])
    for seq in set(world.samples) - set(stored):
        before_cuts_ms = cuts_ms - world.samples[seq][0]
        is_at_a_cut = ((before_cuts_ms >= 0) & (before_cuts_ms <= MOST_LOST_MS)).any()
        assert is_at_a_cut or seq > stored[-1], f"seq {seq} was lost, and not to a reset"


def check_times(table, world):
    known = table[table.time.notna()]
    assert len(known) == len(table) or not world.setup.battery
    assert table.time.notna().iloc[-1]
    errors_ms = known.time.astype("datetime64[ms, UTC]").astype("int64") - [
        world.samples[seq][0] for seq in known.seq
    ]
    # With no battery clock, a boot that the host saw only once has only its crystal, whose rate is unknown.
    boot_ms = known.groupby("boot").board_time_ms.transform("max") + known.span_ms
    allowed_ms = MOST_TIME_ERROR_MS + (not world.setup.battery) * abs(world.setup.crystal_ppm) * boot_ms / 1e6
    assert (abs(errors_ms) <= allowed_ms).all(), f"a time is {abs(errors_ms).max()} ms off"


def check_setpoints(world, schedule, started_ms):
    """Whenever the board has power and knows the time, it asks for what is due within a period of then."""
    rows = schedule.rows[:-1]
    due_ms = np.array([row.time_ms for row in rows]) + started_ms - started_ms % DAY
    codes = np.array(
        [to_codes(world.rig.outputs[name], [row.values[name] for row in rows]) for name in OUTPUTS]
    ).T
    ends_ms = [time_ms for time_ms, _, _ in world.requests[1:]] + [world.true_ms()]
    for (from_ms, requested, time_lost), until_ms in zip(world.requests, ends_ms, strict=True):
        if requested is None or from_ms < started_ms:
            continue
        if time_lost is not False and not world.setup.battery:
            continue
        for time_ms in (*range(from_ms, until_ms, 250), until_ms):
            first, last = np.searchsorted(due_ms, [time_ms - PERIOD_MS, time_ms + PERIOD_MS], "right") - 1
            assert list(requested) in codes[first : last + 1].tolist(), f"a wrong setpoint at {time_ms}"
    for _, on_ms in world.outages:
        assert on_ms < started_ms or any(
            0 <= time_ms - on_ms <= PERIOD_MS for time_ms, _, _ in world.requests
        )
