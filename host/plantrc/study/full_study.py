"""`plantrc eval` as a function: scores, the properties of the reservoir, and the sweeps."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

from plantrc.dataset.grid import Grid
from plantrc.dataset.selection import TASK_KINDS
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data
from plantrc.readout.splits import DROPPED
from plantrc.readout.tally import tally_rows
from plantrc.study.benchmark_plan import BenchmarkOptions, choose_driver
from plantrc.study.camera import CameraFindings, study_camera
from plantrc.study.evaluation import EVERY_TASK, EvaluationOptions, evaluate, task_kinds
from plantrc.study.properties import Measure, measure_properties
from plantrc.study.results import Evaluation, Row, as_frame
from plantrc.study.stationarity import Stationarity, measure_stationarity
from plantrc.study.subsets import DEFAULT_SUBSETS, MOST_SUBSETS, Subsets, score_subsets
from plantrc.study.sweeps import sweep_sample_period, sweep_training_days

if TYPE_CHECKING:
    import pandas as pd

PARTS = (*TASK_KINDS, "properties", "sweeps")
# Of a wide state: the subsets that are scored, and the channels that show its properties.
_WIDE_SUBSETS, _WIDE_SAMPLE = 8, 64


@dataclass(frozen=True)
class Study:
    """Parts that were not asked for are empty. `frames()` gives them all as DataFrames."""

    evaluation: Evaluation
    properties: dict[str, Measure] = field(default_factory=dict)
    control_properties: dict[str, Measure] = field(default_factory=dict)
    stationarity: list[Stationarity] = field(default_factory=list)
    subsets: Subsets | None = None
    lists_subsets: bool = False  # whether JSON gives every subset, or only the summary by size
    sample_period: list[Row] = field(default_factory=list)
    training_days: list[Row] = field(default_factory=list)
    camera: CameraFindings | None = None

    def __repr__(self) -> str:
        return f"<Study with the tables {', '.join(self.tables())}, of {self.evaluation!r}>"

    @property
    def simulated(self) -> bool:
        return self.evaluation.simulated

    @property
    def scores(self) -> "pd.DataFrame":
        return self.evaluation.to_frame()

    @property
    def sweeps(self) -> dict[str, list[Row]]:
        sizes = self.subsets.by_size() if self.subsets else []
        return {
            "subset_size": sizes,
            "sample_period": self.sample_period,
            "training_days": self.training_days,
        }

    def curve(self, *measures: str) -> list[Row]:
        return [row for name in measures if name in self.properties for row in self.properties[name].curve]

    def tables(self) -> dict[str, list[Row]]:
        """Every result that there is, as flat rows."""
        control = {name: measure.value for name, measure in self.control_properties.items()}
        tables = {
            "scores": [score.to_row() for score in self.evaluation.scores],
            "properties": [
                {"property": name, "value": measure.value, "control": control.get(name), "note": measure.note}
                for name, measure in self.properties.items()
            ],
            "capacity": self.curve("memory_capacity", "nonlinear_capacity"),
            "impulse_response": self.curve("impulse_decay_s"),
            "components": self.curve("effective_rank"),
            "stationarity": [row for each in self.stationarity for row in each.to_rows()],
            "subsets": self.subsets.to_rows() if self.subsets else [],
            **self.sweeps,
            **(self.camera.tables() if self.camera else {}),
        }
        return {name: rows for name, rows in tables.items() if rows}

    def frames(self) -> dict[str, "pd.DataFrame"]:
        return {name: as_frame(rows) for name, rows in self.tables().items()}

    def to_json(self) -> dict[str, Any]:
        document = self.evaluation.to_json()
        if self.subsets and self.lists_subsets:
            for score in document["scores"]:
                score["subsets"] = self.subsets.of(score["task"])
        if self.properties:
            document["properties"] = {name: asdict(measure) for name, measure in self.properties.items()}
            document["stationarity"] = [each.to_json() for each in self.stationarity]
        if self.control_properties:
            document["control"]["properties"] = {
                name: asdict(measure) for name, measure in self.control_properties.items()
            }
        if any((sweeps := self.sweeps).values()):
            document["sweeps"] = sweeps
        if self.camera:
            document["camera"] = self.camera.tables()
        return document


def run_study(
    data: Data,
    *,
    tasks: Sequence[str] = (),
    control: Data | None = None,
    subsets: Literal["all"] | int | None = None,
    **options: Unpack[EvaluationOptions],
) -> Study:
    """`evaluate`, which takes `control` and the `options`, and all that a record allows beside it.

    `tasks` may also hold "properties" and "sweeps", and left out it is everything. `subsets` scores every
    task on all subsets of the state, or on at most that many.
    """
    parts = task_kinds(tasks)
    if parts in ([], [EVERY_TASK]):
        parts, kinds = list(PARTS), [EVERY_TASK]
    elif unknown := [part for part in parts if part not in PARTS]:
        raise PlantrcError(f"--tasks takes {', '.join(PARTS)}, not {unknown[0]!r}")
    else:
        kinds = [part for part in parts if part in TASK_KINDS]
    most_subsets = MOST_SUBSETS if subsets == "all" else DEFAULT_SUBSETS if subsets is None else subsets
    if not isinstance(most_subsets, int) or not 1 <= most_subsets <= MOST_SUBSETS:
        raise PlantrcError(f"--subsets takes all, or a number from 1 to {MOST_SUBSETS}, not {subsets!r}")
    alpha, benchmarks = options.get("alpha"), options.get("benchmarks") or BenchmarkOptions()
    evaluation = evaluate(data, tasks=kinds or benchmarks.kinds, control=control, **options)

    study = Study(evaluation, camera=study_camera(evaluation, alpha, sweep="sweeps" in parts))
    if subsets is not None or ("sweeps" in parts and not (study.camera and study.camera.by_pixels)):
        most_subsets = most_subsets if evaluation.tallies or subsets else _WIDE_SUBSETS
        study = _with_subsets(study, most_subsets, alpha, asked=subsets is not None)
    if not {"properties", "sweeps"} & set(parts):
        return study
    if not evaluation.tallies:
        notice = f"The properties are those of {_WIDE_SAMPLE} of the state's channels, drawn at random."
        notices = (*evaluation.notices, *[notice] * ("properties" in parts))
        study = replace(study, evaluation=replace(study.evaluation, notices=notices))
        evaluation = _narrowed(evaluation)
    grid = _grid_of(evaluation, [score.task for score in evaluation.measured_scores])
    if "sweeps" in parts and evaluation.tallies:
        periods, days = sweep_sample_period(evaluation, grid, alpha), sweep_training_days(evaluation, alpha)
        study = replace(study, sample_period=periods, training_days=days)
    if "properties" in parts:
        plan, inputs = evaluation.benchmarks, evaluation.columns.inputs
        driver = plan.driver if plan else choose_driver(evaluation.data, inputs, benchmarks.driver)
        properties = measure_properties(evaluation, grid, driver)
        study = replace(study, properties=properties, stationarity=measure_stationarity(evaluation))
        del grid
        if other := evaluation.control_evaluation:
            other = other if other.tallies else _narrowed(other)
            study = replace(study, control_properties=measure_properties(other, _grid_of(other, []), driver))
    return study


def _narrowed(evaluation: Evaluation) -> Evaluation:
    """With a sample of its channels, and without the scores, which are not theirs."""
    state = evaluation.columns.state
    sample = tuple(random.Random(0).sample(state, min(_WIDE_SAMPLE, len(state))))
    tallies, _ = tally_rows(evaluation.data, evaluation.split, sample, [frozenset(sample)])
    columns = replace(evaluation.columns, state=sample)
    return replace(
        evaluation, columns=columns, scores=(), tallies=dict(zip(["state"], tallies, strict=False))
    )


def _grid_of(evaluation: Evaluation, tasks: Sequence[str]) -> Grid:
    names = dict.fromkeys([*evaluation.columns.state, *evaluation.columns.inputs, *tasks])
    return Grid.of(evaluation.data, list(names), evaluation.split.labels != DROPPED)


def _with_subsets(study: Study, most: int, alpha: float | None, *, asked: bool) -> Study:
    evaluation = study.evaluation
    tasks = [s.task for s in evaluation.scores if s.nmse is not None and (asked or s.is_measured)]
    subsets = score_subsets(evaluation, tasks, most, alpha)
    if asked and not subsets.is_complete:
        notice = (
            f"{len(evaluation.columns.state)} channels have more than {most:,} subsets, "
            f"so {len(subsets.states):,} are sampled."
        )
        evaluation = replace(evaluation, notices=(*evaluation.notices, notice))
    return replace(
        study, evaluation=evaluation, subsets=subsets if subsets.nmse else None, lists_subsets=asked
    )
