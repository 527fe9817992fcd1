"""What one pass shows of a column: how much is missing, where it stands still, and whether it is clipped."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from plantrc.dataset.daytime import HOUR_US
from plantrc.dataset.glitches import is_outside
from plantrc.dataset.table import FloatArray, IntArray, is_present

_SHORTEST_STUCK_US, _FEWEST_STUCK_READINGS = HOUR_US, 12
# Light and flow rest at zero all night.
LONGEST_NIGHT_US = 20 * HOUR_US
# A coarse sensor or a held input often repeats itself; a stuck one does so for this many times as long.
_STUCK_RATIO = 20
# A clipped signal piles up at its limit, where an honest one thins out.
_PILE_RATIO, _SMALLEST_PILE_SHARE, _SMALLEST_PILE = 4, 0.005, 10


@dataclass(frozen=True)
class Standstill:
    """Consecutive readings of one value."""

    value: float = np.nan
    from_us: int = 0
    until_us: int = 0
    count: int = 0


@dataclass
class ChannelWatch:
    n_readings: int = 0
    n_changes: int = 0
    # The two lowest and two highest values, and how often each was read.
    extremes: Counter[float] = field(default_factory=Counter)
    _present: Standstill = Standstill()
    _longest: dict[bool, Standstill] = field(default_factory=dict)  # by whether the value is zero

    def add(self, time_us: IntArray, values: FloatArray, limits: tuple[float, float] | None = None) -> None:
        """Readings outside `limits` are glitches: they can be stuck, but are no end of the range."""
        if not (seen := is_present(values)).all():
            time_us, values = time_us[seen], values[seen]
        if len(values):
            self.n_readings += len(values)
            self._add_standstills(time_us, values)
        if len(values := values[~is_outside(values, limits)] if limits else values):
            self._add_extremes(values)

    def _add_standstills(self, time_us: IntArray, values: FloatArray) -> None:
        # Edge i lies before reading i.
        is_edge = np.concatenate([[True], values[1:] != values[:-1], [True]])
        # Most readings differ from both neighbours. Only at the ends can those be part of a standstill.
        matters = ~(is_edge[:-1] & is_edge[1:])
        matters[[0, -1]] = True
        starts, lasts = np.flatnonzero(is_edge[:-1] & matters), np.flatnonzero(is_edge[1:] & matters)
        counts, from_us = lasts - starts + 1, time_us[starts]
        goes_on = bool(values[0] == self._present.value)
        if goes_on:
            from_us[0], counts[0] = self._present.from_us, counts[0] + self._present.count
        self.n_changes += int(np.count_nonzero(is_edge[1:])) - goes_on

        def standstill(run: int) -> Standstill:
            return Standstill(
                float(values[starts[run]]), int(from_us[run]), int(time_us[lasts[run]]), int(counts[run])
            )

        self._present = standstill(-1)
        for is_zero in (False, True):
            lengths = counts * ((values[starts] == 0) == is_zero)
            if lengths.max() > self._longest.get(is_zero, Standstill()).count:
                self._longest[is_zero] = standstill(int(lengths.argmax()))

    def _add_extremes(self, values: FloatArray) -> None:
        if len(known := sorted(self.extremes)) == 4:
            values = values[(values <= known[1]) | (values >= known[2])]
        levels, counts = np.unique(values, return_counts=True)
        ends = np.r_[:2, -2:0] if len(levels) > 4 else slice(None)
        # Adding 0 turns the -0 that some instruments write into 0.
        self.extremes.update(dict(zip((levels[ends] + 0.0).tolist(), counts[ends].tolist(), strict=True)))
        for value in sorted(self.extremes)[2:-2]:
            del self.extremes[value]

    @property
    def is_constant(self) -> bool:
        return self.n_changes == 1 < self.n_readings

    def stuck(self, *, rests_at_zero: bool) -> Standstill | None:
        """The longest standstill, if a working sensor would hardly give it."""
        for run in sorted(self._longest.values(), key=lambda run: -run.count):
            shortest_us = LONGEST_NIGHT_US if rests_at_zero and not run.value else _SHORTEST_STUCK_US
            usual = (self.n_readings - run.count) / max(self.n_changes - 1, 1)
            if run.until_us - run.from_us >= shortest_us and run.count >= max(
                _FEWEST_STUCK_READINGS, _STUCK_RATIO * usual
            ):
                return run
        return None

    def saturated(self, *, rests_at_zero: bool) -> dict[float, int]:
        """Each end of the range at which readings pile up, with their number."""
        levels = sorted(self.extremes)
        smallest = max(_SMALLEST_PILE, _SMALLEST_PILE_SHARE * self.n_readings)
        return {
            end: self.extremes[end]
            for end, neighbour in (
                ((levels[0], levels[1]), (levels[-1], levels[-2])) if len(levels) > 2 else ()
            )
            if self.extremes[end] >= max(smallest, _PILE_RATIO * self.extremes[neighbour])
            and (end or not rests_at_zero)
        }
