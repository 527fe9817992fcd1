"""Which benchmark tasks a record gets: delays, polynomials and NARMA series of one input, the driver."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from plantrc.dataset.daytime import HOUR_US, MINUTE_US, SECOND_US, find_light
from plantrc.dataset.history import reading_step_us
from plantrc.dataset.selection import match_columns
from plantrc.dataset.table import Dataset
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.study.narma import NarmaForm

BenchmarkKind = Literal["delay", "polynomial", "narma"]

_DEGREES = range(1, 10)
_HIGHEST_DEGREE = 20
_ORDERS = {"paper": (2, 5, 10, 20, 50, 100), "standard": (2, 5, 10)}
_HIGHEST_ORDER = 1000
_LONGEST_DELAY_US = 20_000 * SECOND_US
# Coarse rows get longer delays, but not so long that the daily cycle comes round again.
_FEWEST_STEPS_DELAYED, _LONGEST_COARSE_DELAY_US = 20, 12 * HOUR_US
_DELAYS_IN_A_RECORD = 10
_MOST_SAMPLES_IN_A_LAG = 60


@dataclass(frozen=True)
class BenchmarkOptions:
    """Whatever is left out is scaled to the record. Durations are written like "90s".

    `driver` is the input that the tasks are computed from. `delays`, the polynomials' `degrees` and
    `narma_orders` choose the tasks. `narma_form` is "paper" or "standard", and `narma_step` its lag.
    """

    driver: str | None = None
    delays: Sequence[str] = ()
    degrees: Sequence[int] = ()
    narma_orders: Sequence[int] = ()
    narma_form: NarmaForm = "paper"
    narma_step: str | None = None

    @property
    def kinds(self) -> list[str]:
        """Those that have tasks named here."""
        named = {"delay": self.delays, "polynomial": self.degrees, "narma": self.narma_orders}
        return [kind for kind, values in named.items() if values]


@dataclass(frozen=True)
class Benchmark:
    """`parameter` is the delay in seconds, the degree or the order."""

    kind: BenchmarkKind
    parameter: float

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.parameter:.10g}{'s' * (self.kind == 'delay')}"


@dataclass(frozen=True)
class BenchmarkPlan:
    """`narma_step_us` is the length of one lag of the recurrence."""

    driver: str
    tasks: tuple[Benchmark, ...]
    narma_form: NarmaForm
    narma_step_us: int
    narma_samples_per_lag: int

    def to_json(self) -> dict[str, Any]:
        step_s = self.narma_step_us / SECOND_US
        return {"driver": self.driver, "narma_form": self.narma_form, "narma_step_s": step_s}


def choose_driver(data: Dataset, inputs: Sequence[str], wanted: str | None = None) -> str | None:
    """The input that `wanted` names; left out, the one named like light, or else the first."""
    if wanted is None:
        light = find_light(data, inputs, ())
        return light if light in inputs else next(iter(inputs), None)
    matches = [name for name in match_columns(data, wanted, "--driver") if name in inputs]
    if len(matches) != 1:
        raise PlantrcError(f"--driver {wanted} must be exactly one of the inputs; name it with --input too")
    return matches[0]


def plan_benchmarks(
    data: Dataset, inputs: Sequence[str], kinds: Collection[str], options: BenchmarkOptions
) -> BenchmarkPlan:
    if (driver := choose_driver(data, inputs, options.driver)) is None:
        raise PlantrcError("benchmark tasks are computed from an input; name one with --input")
    if not data.has_time and {"delay", "narma"} & set(kinds):
        raise PlantrcError(f"delays and NARMA are measured in time, and {data.source} has no time column")
    if options.narma_form not in _ORDERS:
        raise PlantrcError(f"--narma takes {' or '.join(_ORDERS)}, not {options.narma_form!r}")
    step_us = _nominal(reading_step_us(data, driver))
    longest_us = min(
        max(_LONGEST_DELAY_US, min(_FEWEST_STEPS_DELAYED * step_us, _LONGEST_COARSE_DELAY_US)),
        int(data.time_us[-1] - data.time_us[0]) // _DELAYS_IN_A_RECORD,
    )
    lag_us = max(MINUTE_US, step_us)
    if options.narma_step:
        lag_us = _duration_us(options.narma_step, "--narma-step", driver, step_us)

    delays_us = [_duration_us(text, "--delay", driver, step_us) for text in options.delays]
    ladder_us = [step_us * digit * 10**power for power in range(9) for digit in (1, 2, 5)]
    orders = _ORDERS[options.narma_form]
    parameters: dict[BenchmarkKind, Sequence[float]] = {
        "delay": [us / SECOND_US for us in delays_us or _up_to(ladder_us, longest_us)],
        "polynomial": _checked(options.degrees, "--degree", _HIGHEST_DEGREE) or _DEGREES,
        "narma": _checked(options.narma_orders, "--narma-order", _HIGHEST_ORDER)
        or _up_to(orders, longest_us // lag_us),
    }
    tasks = tuple(
        Benchmark(kind, parameter)
        for kind, values in parameters.items()
        if kind in kinds
        for parameter in sorted(set(values))
    )
    if taken := [task.name for task in tasks if task.name in data.columns]:
        raise PlantrcError(f"{data.source} has a column named like the task {taken[0]}; rename it")
    per_lag = min(round(lag_us / step_us), _MOST_SAMPLES_IN_A_LAG) if options.narma_form == "paper" else 1
    return BenchmarkPlan(driver, tasks, options.narma_form, lag_us, max(per_lag, 1))


def _nominal(step_us: int) -> int:
    """A board's clock runs a few parts in a million off, which should not show in the names of tasks."""
    rounded_us = round(float(f"{step_us:.2g}"))
    return rounded_us if abs(rounded_us - step_us) < step_us / 2000 else step_us


def _up_to(rising: Sequence[int], highest: int) -> list[int]:
    return [value for value in rising if value <= max(highest, rising[0])]


def _duration_us(text: str, option: str, driver: str, step_us: int) -> int:
    duration_us = 1000 * parse_duration_ms(text)
    if duration_us < 0.99 * step_us:
        raise PlantrcError(f"{option} {text} is shorter than the step of {driver}, {step_us / SECOND_US:g} s")
    return duration_us


def _checked(values: Sequence[int], option: str, highest: int) -> Sequence[int]:
    if wrong := [value for value in values if not 1 <= value <= highest or value % 1]:
        raise PlantrcError(f"{option} takes whole numbers from 1 to {highest}, not {wrong[0]}")
    return values
