"""The rows of a record that `explain` works on, and the blocks of time that they fall into."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.glitches import find_glitches, without_glitches
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import BoolArray, Dataset, FloatArray, IntArray, is_present
from plantrc.errors import PlantrcError
from plantrc.explain.permutation import FEWEST_BLOCKS
from plantrc.readout.blocks import FEWEST_DAYS
from plantrc.readout.splits import TEST, TRAIN, Split

# Neighbouring rows are nearly alike, so more would add time and no knowledge.
_MOST_ROWS = 4000
_FEWEST_ROWS = 40
_N_FOLDS = 4
_N_SHORT_BLOCKS = 8
_MOST_BLOCKS = 32
_LEAST_SHARE_PRESENT = 0.5


@dataclass(frozen=True)
class Fold:
    """Row numbers of a sample: those that train, and those of each block that is held out."""

    train: IntArray
    blocks: list[IntArray]


@dataclass(frozen=True)
class Sample:
    """In time order. `features` is (n_rows, len(names)), NaN where missing; the others are (n_rows,)."""

    names: tuple[str, ...]
    features: FloatArray
    target: FloatArray
    block: IntArray
    is_test: BoolArray
    notices: tuple[str, ...]

    def folds(self, split: Split) -> list[Fold]:
        """Under the default split every block is held out once; under another, those of its test rows."""
        rows = np.arange(len(self.target))
        if split.rule.alternates:
            blocks = _cut(rows, self.block)
            held_out = [blocks[first::_N_FOLDS] for first in range(min(_N_FOLDS, len(blocks)))]
            return [Fold(np.setdiff1d(rows, np.concatenate(each)), each) for each in held_out]
        if min(self.is_test.sum(), (~self.is_test).sum()) < _FEWEST_ROWS // 2:
            raise PlantrcError(
                f"--split {split.rule.text} must leave {_FEWEST_ROWS // 2} rows to train and as many to test"
            )
        return [Fold(rows[~self.is_test], _cut(rows[self.is_test], self.block[self.is_test]))]


def _cut(rows: IntArray, block: IntArray) -> list[IntArray]:
    """By `block`, where that gives enough; a scrap joins its neighbour."""
    starts = np.flatnonzero(np.diff(block, prepend=-1))
    sizes = np.diff(starts, append=len(rows))
    starts = starts[sizes >= np.median(sizes) / 4]
    if len(starts) < max(FEWEST_DAYS, FEWEST_BLOCKS):
        return np.array_split(rows, _N_SHORT_BLOCKS)
    return np.split(rows, starts[:: -(-len(starts) // _MOST_BLOCKS)][1:])


def draw_sample(
    data: Dataset, split: Split, state: Sequence[str], inputs: Sequence[str], target: str
) -> Sample:
    names = [*state, *inputs]
    parts = split.parts()
    glitches = find_glitches(
        data, [*names, target], parts == TRAIN, parts == TEST, state=state, inputs=inputs
    )
    data = without_glitches(data, glitches.limits)
    for rows, (values,) in data.chunks([target]):
        parts[rows] *= is_present(values)
    generator = np.random.default_rng(0)
    drawn = []
    for part in (TRAIN, TEST):
        usable = np.flatnonzero(parts == part)
        drawn.append(generator.choice(usable, min(len(usable), _MOST_ROWS // 2), replace=False))
    chosen = np.sort(np.concatenate(drawn))

    table = np.empty((len(chosen), len(names) + 1))
    for rows, chunk in data.chunks([*names, target]):
        first, stop = np.searchsorted(chosen, [rows.start, rows.stop])
        table[first:stop] = np.column_stack([values[chosen[first:stop] - rows.start] for values in chunk])
    present = is_present(table[:, :-1])
    features = np.where(present, table[:, :-1], np.nan)

    awake = present.any(axis=1)
    _require_rows(data, target, int(awake.sum()))
    is_sparse = present[awake].mean(axis=0) < _LEAST_SHARE_PRESENT
    is_flat = ~is_sparse & ~(np.fmax.reduce(features) > np.fmin.reduce(features))
    notices = [
        f"Left out, as {reason}: {list_names([names[index] for index in np.flatnonzero(which)])}."
        for reason, which in (("mostly missing", is_sparse), ("constant", is_flat))
        if which.any()
    ]
    kept = np.flatnonzero(~is_sparse & ~is_flat)
    if not len(kept):
        raise PlantrcError(f"no column of {data.source} is left to explain {target}. {' '.join(notices)}")
    full = present[:, kept].mean(axis=1) >= _LEAST_SHARE_PRESENT
    _require_rows(data, target, int(full.sum()))
    if not np.ptp(table[full, -1]):
        raise PlantrcError(f"{target} is constant in {data.source}, so there is nothing to explain")
    return Sample(
        tuple(names[index] for index in kept),
        features[np.ix_(full, kept)],
        table[full, -1],
        np.searchsorted(split.blocks.starts, chosen[full], side="right") - 1,
        parts[chosen[full]] == TEST,
        (*glitches.notices, *notices),
    )


def _require_rows(data: Dataset, target: str, n_rows: int) -> None:
    if n_rows < _FEWEST_ROWS:
        raise PlantrcError(
            f"{data.source} has {n_rows} usable rows with {target}; explaining needs at least {_FEWEST_ROWS}"
        )
