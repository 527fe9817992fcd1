"""`plantrc explain` as a function: which sensors a target is read from."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from plantrc.dataset.frames import table_for
from plantrc.dataset.selection import Selection, list_names, match_columns, select_columns
from plantrc.dataset.table import BoolArray, Dataset, FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.explain import families
from plantrc.explain.permutation import (
    GROUP_ABOVE,
    HeldOut,
    group_features,
    measure_importance,
    rank_correlations,
    shuffled,
)
from plantrc.explain.results import Explanation, Subject
from plantrc.explain.sample import Fold, Sample, draw_sample
from plantrc.importers.loading import Data, load_dataset
from plantrc.readout.splits import SplitRule, split_rows

FAMILIES = ("ridge", "random_forest", "xgboost", "svm")
MAX_COLUMNS = 1000

_CAPACITY = families.Capacity(
    forest_trees=30,
    forest_leaf_rows=5,
    boosting_rounds=60,
    boosting_depth=4,
    boosting_rate=0.12,
    svm_penalty=2.0,
    svm_sharpness=0.3,
)
_MOST_SVM_ROWS = 1000  # its time grows with the square
_MOST_TEST_ROWS = 1600
_N_DONORS = 4


def explain_target(
    data: Data,
    target: str,
    *,
    state: Sequence[str] = (),
    inputs: Sequence[str] = (),
    split: str = "days",
    exclude: Sequence[str] = (),
    group_above: float = GROUP_ABOVE,
    on_progress: Callable[[int, int], None] | None = None,
) -> Explanation:
    """Permutation importance for `target` in ridge, a random forest, XGBoost and an SVM.

    The candidates are the state, and any `inputs` that are named. Left out, `state` is a run's own, or
    all other columns of a table. Columns that correlate above `group_above` are shuffled together.
    `split` and `exclude` are those of `evaluate`. `on_progress` gets the blocks of time done and in all.
    """
    data = table_for(load_dataset(data), state)
    rule = SplitRule.parse(data, split, exclude)
    columns = _select(data, target, state, inputs, rule)
    target = columns.targets[0]
    inputs = [name for name in columns.inputs if inputs and name != target]
    if (n_columns := len(columns.state) + len(inputs)) > MAX_COLUMNS:
        raise PlantrcError(
            f"explain takes at most {MAX_COLUMNS:,} columns, not {n_columns:,}; name fewer with --state"
        )
    row_split = split_rows(data, rule, columns.inputs, columns.state)
    sample = draw_sample(data, row_split, columns.state, inputs, target)
    folds = sample.folds(row_split)
    groups = group_features(_correlations(sample), group_above)

    n_blocks = sum(len(fold.blocks) for fold in folds)
    method = f"{n_blocks} blocks of time are held out in {len(folds)} folds"
    if not rule.alternates:
        method = f"{row_split.description}, in {n_blocks} blocks of time"
    notices = (*data.notices, *columns.notices, *sample.notices)
    subject = Subject(data.source, target, "NMSE", "block of time", method, data.simulated, notices)
    return measure_importance(subject, FAMILIES, sample.names, groups, _held_out(sample, folds, on_progress))


def _select(
    data: Dataset, target: str, state: Sequence[str], inputs: Sequence[str], rule: SplitRule
) -> Selection:
    targets = match_columns(data, target, "--target")
    if len(targets) > 1:
        raise PlantrcError(f"--target {target!r} matches {list_names(targets)}; explain takes one")
    if not state and not any(column.role == "state" for column in data.columns.values()):
        named = {name for pattern in inputs for name in match_columns(data, pattern, "--input")}
        state = [name for name in data.columns if name not in {*targets, *named, *rule.columns}]
    return select_columns(data, state, inputs, targets, reserved=rule.columns)


def _filled(features: FloatArray, known: FloatArray) -> FloatArray:
    """With the medians of `known` in the holes."""
    medians = np.nanmedian(np.where(np.isnan(known).all(axis=0), 0, known), axis=0)
    return np.where(np.isnan(features), medians, features)


def _correlations(sample: Sample) -> FloatArray:
    """Unrelated columns may drift alike, so a pair must also correlate inside the blocks."""
    features = _filled(sample.features, sample.features)
    blocks = np.split(features, np.flatnonzero(np.diff(sample.block)) + 1)
    inside = np.concatenate([block - block.mean(axis=0) for block in blocks])
    return np.minimum(rank_correlations(features), rank_correlations(inside))


def _held_out(
    sample: Sample, folds: list[Fold], on_progress: Callable[[int, int], None] | None
) -> Iterator[HeldOut]:
    generator = np.random.default_rng(0)
    blocks = [block for fold in folds for block in fold.blocks]
    tested = np.concatenate(blocks)
    variance = float(sample.target[tested].var())
    if not variance:
        raise PlantrcError("the target is constant in the test rows; choose another --split")
    step = -(-len(tested) // _MOST_TEST_ROWS)
    n_done = 0
    for fold in folds:
        # Trees work in float32, which would round away the signal in a reading with a large offset.
        features = _filled(sample.features, sample.features[fold.train])
        features -= features[fold.train].mean(axis=0)
        examples = families.Examples(
            features[fold.train], sample.target[fold.train], np.ones(len(fold.train))
        )
        models: list[families.Predictor] = [
            families.fit_ridge(examples),
            families.fit_random_forest(examples, _CAPACITY),
            families.fit_xgboost(examples, _CAPACITY),
            families.fit_svm(examples.every(-(-len(fold.train) // _MOST_SVM_ROWS)), _CAPACITY),
        ]
        for block in fold.blocks:
            rows, others = block[::step], [other for other in blocks if other is not block]
            donors = _donor_rows(len(rows), others, generator)
            target = sample.target[rows]
            errors = partial(_nmse, models, features[rows], features[donors], target, variance)
            error_of_mean = float(np.mean((target - sample.target[tested].mean()) ** 2)) / variance
            yield HeldOut(errors, error_of_mean, len(block))
            n_done += 1
            if on_progress:
                on_progress(n_done, len(blocks))


def _donor_rows(n_rows: int, blocks: list[IntArray], generator: np.random.Generator) -> IntArray:
    """Shape (n_donors, n_rows). Each donor is one of `blocks`, started somewhere inside and wrapped round.

    Without that turn, a lamp that keeps the same hours every day would survive the swap.
    """
    turns = (generator.random() + np.arange(_N_DONORS)) / _N_DONORS
    places = (np.arange(n_rows) / n_rows + turns[:, None]) % 1
    donors = [blocks[index] for index in np.resize(generator.permutation(len(blocks)), _N_DONORS)]
    return np.array([rows[(at * len(rows)).astype(int)] for rows, at in zip(donors, places, strict=True)])


def _nmse(
    models: Sequence[families.Predictor],
    own: FloatArray,
    donors: FloatArray,
    target: FloatArray,
    variance: float,
    mask: BoolArray,
) -> FloatArray:
    rows = shuffled(own, donors, mask).reshape(-1, own.shape[1])
    estimates = np.array([model.predict(rows).reshape(-1, len(target)) for model in models])
    return np.asarray(((estimates - target) ** 2).mean(axis=(1, 2)) / variance)
