"""`plantrc eval --model` as a function: a saved model's scores on another run or plant."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plantrc.dataset.daytime import Clock
from plantrc.dataset.frames import table_for
from plantrc.dataset.glitches import find_glitches, without_glitches
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import BoolArray, Dataset, IntArray, is_present
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data, load_dataset
from plantrc.readout.model import Model, Seen
from plantrc.readout.model_file import as_model
from plantrc.readout.prediction import ADVICE_TO_ADAPT, Predictions, range_notices
from plantrc.readout.running import check_columns, check_unit
from plantrc.readout.splits import DROPPED, TEST, SplitRule, split_rows
from plantrc.sensing.measuring import measure

_SAME_MOMENT_US = 1000
_NO_VERDICT = "a saved model is only scored; eval without --model tests for a verdict"


@dataclass(frozen=True)
class TransferScore:
    """`nmse_trained` is the model's own held-out score. `baselines` has "clock" and "linear".

    `coverage` and `outside_range` are the shares of the rows inside their 90 % intervals, and flagged.
    """

    task: str
    unit: str | None
    nmse: float | None
    ci: tuple[float, float] | None
    nmse_trained: float
    baselines: dict[str, float | None]
    coverage: float | None
    outside_range: float | None
    rows_test: int
    alpha: float

    def to_json(self) -> dict[str, Any]:
        """With every key that `eval` promises a script, also those that need a fit."""
        baselines = {"inputs": None, "control": None, **self.baselines}
        unjudged = {"nmse_last": None, "verdict": "not shown", "reason": _NO_VERDICT}
        return asdict(self) | unjudged | {"baselines": baselines}


@dataclass(frozen=True)
class Transfer:
    source: str
    simulated: bool
    rows: int
    readout: str
    trained_on: str
    scores: tuple[TransferScore, ...]
    notices: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"scores": [score.to_json() for score in self.scores]}


def score_model(
    model: Model | Path | str,
    data: Data,
    *,
    targets: Sequence[str] = (),
    exclude: Sequence[str] = (),
    split: str | None = None,
) -> Transfer:
    """Score a model as it is, on every row of `data` that it has not learnt from.

    `targets` chooses among the model's, by name or glob. With `split`, only that rule's test rows count.
    Rows where an `exclude` column is true are left out.
    """
    model = as_model(model).with_targets(targets)
    data = table_for(load_dataset(data), model.state_names)
    model, notices = with_readings(model, data)
    parted = split_rows(data, SplitRule.parse(data, split or "days", exclude), (), model.state_names)
    scored = parted.parts() == TEST if split else parted.labels != DROPPED
    if n_seen := int(np.count_nonzero(scored & (seen := _rows_seen(model, data)))):
        notices.append(
            f"{n_seen:,} rows are left out, as the model has learnt from them or from beside them."
        )
        scored &= ~seen
    if not scored.any():
        raise PlantrcError(f"the model has learnt from every row of {data.source}; score it on other data")

    glitches = find_glitches(
        data, [*model.state_names, *(t.name for t in model.targets)], scored, state=model.state_names
    )
    predictions = Predictions(model, without_glitches(data, glitches.limits))
    starts = parted.blocks.starts
    scores = []
    for target, each in zip(model.targets, measure(predictions, scored, starts), strict=True):
        clock = _clock_nmse(predictions.data, target.name, scored, starts) if parted.blocks.are_days else None
        scores.append(
            TransferScore(
                task=target.name,
                unit=target.unit,
                nmse=each.errors.nmse,
                ci=each.errors.interval(),
                nmse_trained=target.held_out.nmse,
                baselines={"clock": clock, "linear": each.plain_errors.nmse},
                coverage=each.coverage,
                outside_range=each.outside_range,
                rows_test=each.errors.n_rows,
                alpha=target.readout.alpha,
            )
        )
    if not any(score.rows_test for score in scores):
        raise PlantrcError(
            f"no row of {data.source} has both an estimate and a reading of a target. {ADVICE_TO_ADAPT}"
        )
    notices += range_notices(max(score.outside_range or 0 for score in scores))
    notices = [*predictions.notices, *glitches.notices, *notices]
    source = model.provenance.source
    return Transfer(
        data.source, predictions.simulated, data.n_rows, model.readout, source, tuple(scores), tuple(notices)
    )


def with_readings(model: Model, data: Dataset) -> tuple[Model, list[str]]:
    """The model of the targets that `data` has, and a notice of the others."""
    check_columns(model, data.columns, data.source)
    lacking = [target.name for target in model.targets if target.name not in data.columns]
    if len(lacking) == len(model.targets):
        raise PlantrcError(f"{data.source} has no readings of the model's targets, {list_names(lacking)}")
    model = model.with_targets([target.name for target in model.targets if target.name not in lacking])
    for target in model.targets:
        check_unit(target.name, target.unit, data.columns[target.name].unit, data.source)
    notice = f"Left out, as {data.source} has no readings: {list_names(lacking)}."
    return model, [notice] if lacking else []


def _rows_seen(model: Model, data: Dataset) -> BoolArray:
    seen = np.zeros(data.n_rows, bool)
    for note in model.provenance.seen:
        if _has_marks(data, model.state_names, note):
            for first_us, last_us in note.spans_us:
                start = np.searchsorted(data.time_us, first_us)
                seen[start : np.searchsorted(data.time_us, last_us, "right")] = True
    return seen


def _has_marks(data: Dataset, state: Sequence[str], note: Seen) -> bool:
    """Whether most of the marks that `data` has a row for agree with it."""
    columns = data.read(state[: max((len(readings) for _, readings in note.marks), default=1)])
    agree = []
    for time_us, readings in note.marks:
        row = np.searchsorted(data.time_us, time_us)
        if row < data.n_rows and data.time_us[row] - time_us < (_SAME_MOMENT_US if data.has_time else 1):
            found = [values[row] for values in columns[: len(readings)]]
            agree.append(np.allclose(found, readings, rtol=1e-6, atol=0))
    return 2 * sum(agree) > len(agree)


def _clock_nmse(data: Dataset, name: str, scored: BoolArray, day_starts: IntArray) -> float | None:
    """Each scored day as predicted by the means of all the record's other days, at each time of day."""
    clock, (values,) = Clock.of(data), data.read([name])
    rows = np.flatnonzero(is_present(values))
    values, scored = values[rows], scored[rows]
    bins = (data.time_us[rows] - clock.origin_us) // clock.bin_us % clock.n_bins
    cells = np.searchsorted(day_starts, rows, "right") * clock.n_bins + bins
    sums, counts = (
        np.bincount(bins, each)[bins] - np.bincount(cells, each)[cells] for each in (values, None)
    )
    scored = scored & (counts > 0)
    if not scored.any() or not (variance := values[scored].var()):
        return None
    return float(np.mean((sums[scored] / counts[scored] - values[scored]) ** 2) / variance)
