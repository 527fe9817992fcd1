"""Which rows train a readout and which test it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.daytime import DAY_US, HOUR_US
from plantrc.dataset.selection import as_list, match_columns
from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.readout.blocks import GUARD_US, Blocks, cut_blocks

# Labels of rows, as a split column writes them.
TEST, DROPPED, TRAIN, FIRST_FOLD = -1, 0, 1, 2
_LAST_FOLD = 127

LAST_QUARTER = 0.25
_FEWEST_ROWS = 8


@dataclass(frozen=True)
class SplitRule:
    """`--split` and `--exclude`, checked against a table. With neither share nor column, days alternate."""

    text: str
    test_share: float | None = None
    column: str | None = None
    exclude: tuple[str, ...] = ()

    @classmethod
    def parse(cls, data: Dataset, text: str, exclude: Sequence[str] = ()) -> "SplitRule":
        flags = tuple(name for glob in as_list(exclude) for name in match_columns(data, glob, "--exclude"))
        kind, _, argument = text.partition(":")
        if text == "days":
            return cls(text, exclude=flags)
        if kind == "last":
            return cls(text, test_share=_parse_share(argument), exclude=flags)
        if kind == "column" and argument:
            column, *others = match_columns(data, argument, "the split column")
            if others:
                raise PlantrcError(f"--split {text} matches {1 + len(others)} columns; name one")
            return cls(text, column=column, exclude=flags)
        raise PlantrcError(f"--split takes days, last:0.25 or column:NAME, not {text!r}")

    @property
    def alternates(self) -> bool:
        return self.test_share is None and self.column is None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.exclude if self.column is None else (*self.exclude, self.column)


@dataclass(frozen=True)
class Split:
    """A rule applied to a table. `labels`, shape (n_rows,), ignore guards; `parts()` does not."""

    rule: SplitRule
    labels: NDArray[np.int8]
    blocks: Blocks
    last_quarter_row: int

    def parts(self) -> NDArray[np.int8]:
        """TRAIN, TEST or DROPPED for each row, shape (n_rows,), before missing values are left out."""
        parts = np.sign(self.labels)
        if self.rule.alternates:
            guard_starts, guard_stops = [0, *self.blocks.core_stops], [*self.blocks.core_starts, len(parts)]
            for start, stop in zip(guard_starts, guard_stops, strict=True):
                parts[start:stop] = DROPPED
        return parts

    @property
    def description(self) -> str:
        if self.rule.test_share is not None:
            return f"the last {100 * self.rule.test_share:g} % of the rows are the test"
        if self.rule.column is not None:
            return f"rows where {self.rule.column} is negative are the test"
        if not self.blocks.are_days:
            return f"{len(self.blocks.starts)} equal blocks alternate, as there are too few full days"
        found = f" (the night's middle by {self.blocks.light})" if self.blocks.light else ""
        return f"days alternate, cut at {self.blocks.cut_time}{found}, {GUARD_US // HOUR_US} h guards"

    def to_json(self) -> dict[str, Any]:
        parts = self.parts()
        n_train, n_test = int(np.count_nonzero(parts == TRAIN)), int(np.count_nonzero(parts == TEST))
        n_kept = int(np.count_nonzero(self.labels))
        return {
            "rule": self.rule.text,
            "description": self.description,
            "blocks": len(self.blocks.starts),
            "days_cut_at": self.blocks.cut_time,
            "rows_train": n_train,
            "rows_test": n_test,
            "rows_guard": n_kept - n_train - n_test,
            "rows_excluded": len(parts) - n_kept,
        }


def split_rows(
    data: Dataset, rule: SplitRule, inputs: Sequence[str] = (), state: Sequence[str] = ()
) -> Split:
    """Apply `rule`. The inputs and the state only help to find the column that tells night from day."""
    labels = _read_labels(data, rule)
    kept = labels != DROPPED
    if (n_kept := np.count_nonzero(kept)) < _FEWEST_ROWS:
        left_out = f" once {data.n_rows - n_kept:,} are excluded" if n_kept < data.n_rows else ""
        raise PlantrcError(
            f"{data.source} has {n_kept} rows{left_out}; training and testing need at least {_FEWEST_ROWS}"
        )
    if rule.test_share is not None:
        labels[_first_of_last(kept, rule.test_share) :] *= TEST
    if not rule.alternates and not labels.min() < DROPPED < labels.max():
        hint = "; in the column, negative is test and 1 or more is training" if rule.column else ""
        lacking = "test" if labels.max() > DROPPED else "training"
        raise PlantrcError(f"--split {rule.text} leaves no {lacking} rows in {data.source}{hint}")

    blocks = cut_blocks(data, kept, labels > DROPPED, inputs, state)
    if rule.alternates:
        first_test = 1
        if blocks.are_days:
            # The cut was found from the first 24 hours, so none of those may be tested.
            unseen_us = data.time_us[kept.argmax()] + DAY_US
            first_test = int(np.searchsorted(data.time_us[blocks.core_starts], unseen_us))
        stops = [*blocks.starts[1:], data.n_rows]
        for block in range(first_test, len(stops), 2):
            labels[blocks.starts[block] : stops[block]] *= TEST
    return Split(rule, labels, blocks, _first_of_last(kept, LAST_QUARTER))


def _parse_share(text: str) -> float:
    try:
        if 0 < (share := float(text)) < 1:
            return share
    except ValueError:
        pass
    raise PlantrcError(f"--split last:{text} needs a share between 0 and 1, as in last:0.25")


def _first_of_last(kept: NDArray[np.bool_], share: float) -> int:
    """The row at which the last `share` of the kept rows begins."""
    n_kept = int(np.count_nonzero(kept))
    rank = min(int(n_kept * (1 - share)), n_kept - 1)
    return rank if n_kept == len(kept) else int(np.flatnonzero(kept)[rank])


def _read_labels(data: Dataset, rule: SplitRule) -> NDArray[np.int8]:
    labels = np.full(data.n_rows, TRAIN, np.int8)
    if rule.column is not None:
        for rows, (values,) in data.chunks([rule.column]):
            values = np.maximum(np.nan_to_num(values, nan=DROPPED), TEST)
            if (wrong := (values > _LAST_FOLD) | (values != np.floor(values))).any():
                raise PlantrcError(
                    f"the split column {rule.column} of {data.source} holds {values[wrong][0]:g}; it takes "
                    f"whole numbers: negative for test, 1 for training, 2 to {_LAST_FOLD} for folds"
                )
            labels[rows] = values
    for name in rule.exclude:
        for rows, (flags,) in data.chunks([name]):
            labels[rows][np.abs(flags) > 0] = DROPPED
    return labels
