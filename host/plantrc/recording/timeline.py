"""Board time to UTC, from everything that the three clocks have shown.

A boot's crystal is fitted to the battery clock through its ticks, and the battery clock, which runs on from
boot to boot, to the host's readings. A boot without ticks is fitted to the host's readings directly.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from plantrc.board.answers import ClockReading
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.durations import MINUTE_MS
from plantrc.recording.drift import PPM, Comparisons, Drift, Rate, common_rate, fit_drift
from plantrc.recording.host_steps import without_steps
from plantrc.run.events import Event
from plantrc_protocol.blocks import CLOCK_FROM_HOST, CLOCK_FROM_START, CLOCK_LOST, Block
from plantrc_protocol.messages import END_UTC_MS, FIRST_UTC_MS

TIME_SOURCES = ("host", "battery_clock", "board", "unknown")
_HOST, _BATTERY_CLOCK, _BOARD, UNKNOWN = range(len(TIME_SOURCES))

_CRYSTAL = Rate(0, 100 * PPM)
_BATTERY = Rate(0, 5 * PPM)
_MAX_CRYSTAL_DRIFT = 250 * PPM
_MAX_BATTERY_DRIFT = 25 * PPM
_TICK_ERROR_MS = 20
_TICK_FRESH_MS = 20 * MINUTE_MS
_GIVEN_ERROR_MS = 20  # a board is given the host's time one way, with no round trip to measure
_READING_ERROR_MS = 5
# The fit cannot tell so small an error from none, so the board's round times stand. Beyond twice this the
# fit alone counts; in between the two are blended, so that times do not jump.
_NEGLIGIBLE_MS = 8
# Overlaps up to this are the fit's noise, and are squeezed out.
_MAX_SQUEEZE_MS = 1000


@dataclass
class _Boot:
    readings: "array[int]" = field(default_factory=lambda: array("q"))  # board time, UTC, error
    ticks: "array[int]" = field(default_factory=lambda: array("q"))  # board time, battery time, error
    reckoning: tuple[int, int] | None = None  # board time, UTC
    seen_by_host: bool = False
    battery_was_set: bool = False


@dataclass(frozen=True)
class _Fit:
    source: int
    drifts: tuple[Drift, ...]  # to be applied in turn


class Timeline:
    """`unsaved` holds what has been learnt since it was last emptied; those records rebuild the timeline."""

    def __init__(self, records: Iterable[Event] = ()) -> None:
        self.unsaved: list[Event] = []
        self._boots: defaultdict[int, _Boot] = defaultdict(_Boot)
        self._fits: dict[int, _Fit] | None = None
        self._latest_ticks: dict[str, tuple[int, tuple[int, int]]] = {}
        self._lost_boot: int | None = None
        for record in records:
            self._learn(record)

    def add_reading(self, reading: ClockReading) -> None:
        self._note({"kind": "reading", **reading.model_dump(exclude={"tick"})})
        if not reading.time_lost:
            self._add_tick("reading", reading.boot, reading.tick)

    def add_block(self, block: Block) -> None:
        if block.clock == CLOCK_LOST:
            self._lost_boot = block.boot
            return
        self._add_tick("block", block.boot, block.tick)
        if self._boots[block.boot].reckoning is None:
            from_host = block.clock == CLOCK_FROM_HOST
            at_start = block.clock == CLOCK_FROM_START and block.seq == 0
            self._note(
                {
                    "kind": "reckoning",
                    "boot": block.boot,
                    "board_time_ms": block.board_time_ms,
                    "utc_ms": block.utc_ms,
                    "time_was_lost": from_host,
                    "just_given": at_start or (from_host and block.boot == self._lost_boot),
                }
            )

    def place(
        self, boots: IntArray, board_times_ms: IntArray, after_ms: int = 0
    ) -> tuple[IntArray, NDArray[np.int8]]:
        """For rows in order: UTC, which is 0 or rises strictly from `after_ms`, and a TIME_SOURCES index."""
        if self._fits is None:
            self._fits = self._fit()
        times_ms, sources = np.zeros(len(boots), np.int64), np.full(len(boots), UNKNOWN, np.int8)
        for boot in boots[np.flatnonzero(np.diff(boots, prepend=-1))].tolist():
            if fit := self._fits.get(boot):
                rows = slice(*np.searchsorted(boots, [boot, boot + 1]))
                times_ms[rows], sources[rows] = self._fitted_ms(boot, fit, board_times_ms[rows]), fit.source
        reached_ms = np.maximum.accumulate(np.maximum(times_ms, after_ms))
        sources[times_ms < reached_ms - _MAX_SQUEEZE_MS] = UNKNOWN
        known = sources != UNKNOWN
        rank = np.arange(1, np.count_nonzero(known) + 1)
        times_ms[known] = np.maximum.accumulate(np.maximum(times_ms[known] - rank, after_ms)) + rank
        return np.where(known, times_ms, 0), sources

    def utc_ms(self, boot: int, board_time_ms: int) -> int | None:
        return int(self.place(np.array([boot]), np.array([board_time_ms]))[0][0]) or None

    def _fitted_ms(self, boot: int, fit: _Fit, board_times_ms: IntArray) -> FloatArray:
        times_ms = board_times_ms.astype(np.float64)
        for drift in fit.drifts:
            times_ms = drift(times_ms)
        if reckoning := self._boots[boot].reckoning:
            reckoned_ms = board_times_ms + (reckoning[1] - reckoning[0])
            error_ms = times_ms - reckoned_ms
            times_ms = reckoned_ms + error_ms * np.clip(abs(error_ms) / _NEGLIGIBLE_MS - 1, 0, 1)
        return np.rint(times_ms)

    def _add_tick(self, seen_in: str, boot: int, tick: tuple[int, int] | None) -> None:
        if tick and (boot, tick) not in self._latest_ticks.values():
            self._note({"kind": "tick", "boot": boot, "board_time_ms": tick[1], "battery_s": tick[0]})
        if tick:
            self._latest_ticks[seen_in] = (boot, tick)

    def _note(self, record: Event) -> None:
        self.unsaved.append(record)
        self._learn(record)

    def _learn(self, record: Event) -> None:
        self._fits = None
        boot, board_time_ms = self._boots[record["boot"]], record["board_time_ms"]
        if record["kind"] == "tick":
            boot.ticks.extend((board_time_ms, record["battery_s"] * 1000, _TICK_ERROR_MS))
        elif record["kind"] == "reading":
            boot.battery_was_set |= record["time_lost"]
            if FIRST_UTC_MS <= record["host_utc_ms"] < END_UTC_MS:
                boot.seen_by_host = True
                error_ms = _READING_ERROR_MS + record["round_trip_ms"] // 2
                boot.readings.extend((board_time_ms, record["host_utc_ms"], error_ms))
        elif record["kind"] == "reckoning":
            boot.reckoning = (board_time_ms, record["utc_ms"])
            boot.battery_was_set |= record["time_was_lost"]
            if record["just_given"]:
                boot.readings.extend((*boot.reckoning, _GIVEN_ERROR_MS))

    def _fit(self) -> dict[int, _Fit]:
        boots = dict(sorted(self._boots.items()))
        ticks = {number: _comparisons(boot.ticks) for number, boot in boots.items() if boot.ticks}
        direct = {}
        for number, boot in boots.items():
            # One tick says nothing of the crystal's rate, but the host's readings of that boot may.
            if len(set(boot.ticks[::3])) <= 1 and (points := _against_utc(boot)):
                direct[number] = without_steps(
                    points, np.full(len(points.at_ms), _MAX_CRYSTAL_DRIFT), _CRYSTAL
                )
        crystal = common_rate([*ticks.values(), *direct.values()], _CRYSTAL)
        fits = {
            number: _Fit(_HOST if boots[number].seen_by_host else _BOARD, (fit_drift(points, crystal),))
            for number, points in direct.items()
            if number not in ticks
        }
        settings: list[list[int]] = [[]]  # the boots between one setting of the battery clock and the next
        for number, boot in boots.items():
            settings += [[]] * boot.battery_was_set
            if number in ticks:
                settings[-1].append(number)
        for numbers in settings:
            to_battery = {number: fit_drift(ticks[number], crystal) for number in numbers}
            if to_utc := self._fit_battery(to_battery, ticks):
                for number in numbers:
                    source = _HOST if boots[number].seen_by_host else _BATTERY_CLOCK
                    fits[number] = _Fit(source, (to_battery[number], to_utc))
        return fits

    def _fit_battery(self, to_battery: dict[int, Drift], ticks: dict[int, Comparisons]) -> Drift | None:
        numbers = [number for number in to_battery if self._boots[number].readings]
        pieces = []
        for number in numbers or list(to_battery)[:1]:
            if points := _against_utc(self._boots[number]):
                battery_ms = to_battery[number](points.at_ms)
                tick_ms = ticks[number].at_ms
                stale = abs(np.clip(points.at_ms, tick_ms[0], tick_ms[-1]) - points.at_ms) > _TICK_FRESH_MS
                max_drift = np.where(stale, _MAX_CRYSTAL_DRIFT, _MAX_BATTERY_DRIFT)
                utc_ms = points.at_ms + points.ahead_ms
                pieces.append([battery_ms, utc_ms - battery_ms, points.error_ms + _TICK_ERROR_MS, max_drift])
        if not pieces:
            return None
        table = np.concatenate(pieces, axis=1)
        *columns, max_drift = table[:, np.argsort(table[0], kind="stable")]
        return fit_drift(without_steps(Comparisons(*columns), max_drift, _BATTERY), _BATTERY)


def _against_utc(boot: _Boot) -> Comparisons | None:
    """The host's readings or, failing those, what the board itself believed."""
    if boot.readings:
        return _comparisons(boot.readings)
    return _comparisons((*boot.reckoning, _GIVEN_ERROR_MS)) if boot.reckoning else None


def _comparisons(flat: "array[int] | tuple[int, ...]") -> Comparisons:
    table = np.array(flat, np.float64).reshape(-1, 3)
    at_ms, other_ms, error_ms = table[np.unique(table[:, 0], return_index=True)[1]].T
    return Comparisons(at_ms, other_ms - at_ms, error_ms)
