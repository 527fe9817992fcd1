"""What an evaluation found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from plantrc.dataset.glitches import Glitches
from plantrc.dataset.selection import Selection, list_names
from plantrc.dataset.table import Dataset, FloatArray
from plantrc.errors import PlantrcError
from plantrc.readout.model import Readout
from plantrc.readout.splits import Split
from plantrc.readout.tally import Tally
from plantrc.study.benchmark_plan import BenchmarkKind, BenchmarkPlan

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["plant", "beyond clock", "not shown"]
Row = dict[str, Any]


def finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def as_frame(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and no command needs it

    return pd.DataFrame(rows)


@dataclass(frozen=True)
class Baselines:
    """NMSE without the plant's state, under the same split; None where a baseline does not apply."""

    clock: float | None = None
    inputs: float | None = None
    control: float | None = None


@dataclass(frozen=True)
class Score:
    """One task. Where it cannot be scored, `nmse` and `readout` are None and `reason` says why.

    `gain` is the share of the held-out error of clock and inputs that adding the state removes on a
    typical day. `p_value` tests it, after correction for the number of tasks. A benchmark's `parameter` is
    its delay in seconds, its degree or its order.
    """

    task: str
    kind: Literal["target", "input"] | BenchmarkKind
    unit: str | None
    parameter: float | None = None
    nmse: float | None = None
    ci: tuple[float, float] | None = None
    nmse_last: float | None = None
    baselines: Baselines = Baselines()
    verdict: Verdict = "not shown"
    reason: str = ""
    gain: float | None = None
    p_value: float | None = None
    rows_train: int = 0
    rows_test: int = 0
    readout: Readout | None = None

    @property
    def alpha(self) -> float | None:
        return self.readout.alpha if self.readout else None

    @property
    def is_measured(self) -> bool:
        return self.parameter is None

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "readout"}
        return {**fields, "baselines": asdict(self.baselines), "alpha": self.alpha}

    def to_row(self) -> Row:
        """The same numbers, flat."""
        row: Row = {}
        for name, value in self.to_json().items():
            if name == "ci":
                row["ci_low"], row["ci_high"] = value or (None, None)
            else:
                row |= value if name == "baselines" else {name: value}
        return row


@dataclass(frozen=True)
class Evaluation:
    """Scores, with all that is needed to show how they came about. Rows are read only on request.

    `data` is the record as it was scored: without its glitches, and with a column for each benchmark.
    `tallies` holds each task's moments, for further fits that touch no row.
    """

    data: Dataset
    columns: Selection
    split: Split
    scores: tuple[Score, ...]
    notices: tuple[str, ...] = ()
    control_evaluation: "Evaluation | None" = None
    glitches: Glitches = field(default_factory=Glitches)
    benchmarks: BenchmarkPlan | None = None
    tallies: Mapping[str, Tally] = field(default_factory=dict)

    def __repr__(self) -> str:
        tasks = list_names(self.columns.tasks, 8)
        return f"<Evaluation of {self.data.source}: {self.data.n_rows:,} rows; {tasks}>"

    @property
    def control(self) -> Dataset | None:
        return self.control_evaluation.data if self.control_evaluation else None

    @property
    def simulated(self) -> bool:
        return self.data.simulated or (self.control is not None and self.control.simulated)

    @property
    def same_schedule(self) -> bool | None:
        """Whether plant and control ran one schedule; None where either does not say."""
        if self.control is None or None in (self.data.schedule_sha256, self.control.schedule_sha256):
            return None
        return self.data.schedule_sha256 == self.control.schedule_sha256

    @property
    def units(self) -> dict[str, str | None]:
        return {name: self.data.columns[name].unit for name in self.columns.names}

    @property
    def measured_scores(self) -> list[Score]:
        """Those of the targets and inputs that have an NMSE."""
        return [score for score in self.scores if score.is_measured and score.nmse is not None]

    def by_tally(self, tasks: Sequence[str]) -> list[tuple[Tally, list[str]]]:
        """The tasks, in groups that share their rows and so can be solved together."""
        groups: dict[int, tuple[Tally, list[str]]] = {}
        for task in tasks:
            if tally := self.tallies.get(task):
                groups.setdefault(id(tally), (tally, []))[1].append(task)
        return list(groups.values())

    def to_frame(self) -> "pd.DataFrame":
        """A row for each task, indexed by its name."""
        return as_frame([score.to_row() for score in self.scores]).set_index("task")

    def score(self, task: str) -> Score:
        for score in self.scores:
            if score.task == task:
                return score
        raise PlantrcError(f"{task!r} was not scored; the tasks are {', '.join(self.columns.tasks)}")

    def predicted(self, task: str) -> FloatArray:
        """The readout's estimate for every row of `data`, shape (n_rows,); NaN where the state is missing."""
        score = self.score(task)
        if score.readout is None:
            raise PlantrcError(f"{task} has no readout: {score.reason}")
        return score.readout.apply_to(self.data, self.columns.state)

    def to_json(self) -> dict[str, Any]:
        control = self.control
        return {
            "source": self.data.source,
            "simulated": self.simulated,
            "rows": self.data.n_rows,
            "split": self.split.to_json(),
            "state": self.columns.state,
            "inputs": self.columns.inputs,
            "units": self.units,
            "control": control
            and {
                "source": control.source,
                "simulated": control.simulated,
                "rows": control.n_rows,
                "same_schedule": self.same_schedule,
            },
            "benchmarks": self.benchmarks and self.benchmarks.to_json(),
            "glitches": {
                name: {"count": count, "limits": self.glitches.limits[name]}
                for name, count in self.glitches.counts.items()
            },
            "scores": [score.to_json() for score in self.scores],
            "notices": self.notices,
        }
