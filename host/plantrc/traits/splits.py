"""Folds that keep related photographs on one side."""

import heapq
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import IntArray
from plantrc.errors import PlantrcError
from plantrc.traits.table import PhotoTable, plain_label

DEFAULT_FOLDS = 5
NEVER_TESTED = -1
_FEWEST_GROUPS = 3
# Photographs that share one of these share light, ground or the plant itself. The widest comes first.
_KINSHIPS = ("site", "location", "date", "plot", "plant", "plant_id", "individual")
# Frames of a time lapse are nearly copies, so times count by their day.
_TIMES = ("time", "timestamp", "datetime")


@dataclass(frozen=True)
class Split:
    """Each array has one place for each photograph."""

    folds: IntArray  # counted from 0, or NEVER_TESTED
    groups: IntArray  # what validation within the training rows leaves out together
    copies: IntArray  # the same for files with the same content
    description: str

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    def sides(self, fold: int) -> tuple[IntArray, IntArray]:
        """The training rows and the test rows. A copy of a test photograph never trains."""
        is_test = self.folds == fold
        return np.flatnonzero(~np.isin(self.copies, self.copies[is_test])), np.flatnonzero(is_test)


def codes_of(labels: Sequence[Hashable]) -> IntArray:
    """A number for each distinct label. An empty one is like no other."""
    seen: dict[Hashable, int] = {}
    keys = (label if label != "" else object() for label in labels)
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.int64)


def linked(*labellings: IntArray) -> IntArray:
    """Groups such that rows which share any label, even through other rows, are together."""
    from scipy.sparse import coo_array, csgraph

    n_rows = len(labellings[0])
    links = np.tile(np.arange(n_rows), len(labellings)), np.concatenate(list(map(_first_alike, labellings)))
    graph = coo_array((np.ones(len(links[0])), links), shape=(n_rows, n_rows))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)


def _first_alike(labels: IntArray) -> IntArray:
    """For each row, the first that has its label."""
    _, firsts, of_row = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[of_row]


def deal(groups: IntArray, n_folds: int, seed: int) -> IntArray:
    """A fold for each row: whole groups, the largest first, each to the fold that has the fewest rows.

    scikit-learn's GroupKFold does this too, but cannot both balance the folds and take a seed.
    """
    _, of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    loads, folds = [(0, fold) for fold in range(n_folds)], np.empty(len(sizes), dtype=np.int64)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        load, folds[group] = loads[0]
        heapq.heapreplace(loads, (load + sizes[group], loads[0][1]))
    return folds[of_row]


def make_split(
    table: PhotoTable,
    digests: Sequence[str],
    *,
    group: Sequence[str] = (),
    fold_column: str | None = None,
    n_folds: int = DEFAULT_FOLDS,
    per_species: bool = False,
    seed: int = 0,
    notices: list[str],
) -> Split:
    """`per_species` says that labels are species' means, which a model can learn by naming the species."""
    records, copies = table.records, codes_of(digests)
    names = [records.require(name) for name in group]
    if fold_column is not None:
        return _given_split(table, records.require(fold_column), names, copies, per_species, notices)
    if not names and per_species and table.species_column:
        names = [table.species_column]
    if not names:
        names = [name for name in _kinships(table) if _codes(table, name).max() + 1 >= _FEWEST_GROUPS][:1]
    groups = linked(copies, *(_codes(table, name) for name in names))
    n_groups, kept = int(groups.max()) + 1, " and ".join(names) or "photograph"
    if n_groups < _FEWEST_GROUPS:
        raise PlantrcError(
            f"{records.source}: keeping each {kept} on one side leaves {n_groups} groups, and a test needs "
            f"{_FEWEST_GROUPS}; choose another --group"
        )
    folds = deal(groups, min(n_folds, n_groups), seed)
    if per_species:
        notices += _species_leak(table, folds)
    how = f"each {kept} on one side ({n_groups:,} groups)" if names else "photographs at random"
    return Split(folds, groups, copies, f"{folds.max() + 1} folds, {how}")


def _given_split(
    table: PhotoTable, column: str, names: list[str], copies: IntArray, per_species: bool, notices: list[str]
) -> Split:
    records = table.records
    labels = [plain_label(text) for text in records.text(column)]
    if "" in labels:
        raise PlantrcError(
            f"{records.where(labels.index(''))}: {column!r} is empty; give each photograph a fold"
        )
    given = codes_of(labels)
    if given.max() == 0:
        raise PlantrcError(f"{records.source}: {column!r} names only one fold")
    has_test = "test" in labels
    folds = np.where(np.array(labels) == "test", 0, NEVER_TESTED) if has_test else given
    for name in names:
        if (row := _first_across(_codes(table, name), folds)) is not None:
            raise records.error(
                row, name, f"is in two folds of {column!r}; leave out --group or --fold-column"
            )
    if per_species:
        notices += _species_leak(table, folds)
    if _first_across(copies, folds) is not None:
        notices.append("Some photographs are in two folds. A copy of a test photograph was not trained on.")
    # Validation should be as hard as the test, so it keeps together whatever the folds do.
    whole = [_codes(table, name) for name in (*names, *_kinships(table), table.species_column) if name]
    whole = [codes for codes in whole if codes.max() + 1 < len(codes) and _first_across(codes, folds) is None]
    choices = [linked(copies, *whole)] if whole else []
    choices += [] if has_test else [linked(copies, given)]
    groups = next((codes for codes in choices if codes.max() + 1 >= _FEWEST_GROUPS), copies)
    how = (
        f"the rows that {column} calls test"
        if has_test
        else f"the {folds.max() + 1} folds of column {column}"
    )
    return Split(folds, groups, copies, how)


def _kinships(table: PhotoTable) -> list[str]:
    return [name for name in map(table.records.find, _KINSHIPS + _TIMES) if name]


def _codes(table: PhotoTable, column: str) -> IntArray:
    texts = table.records.text(column)
    if "date" in column.casefold() or column.casefold() in _TIMES:
        try:
            days = table.records.dates(column).astype(str).tolist()
            texts = [day if text else "" for day, text in zip(days, texts, strict=True)]
        except PlantrcError:
            pass  # "spring 2021", or 03/04/2021 either way round, groups just as well as text
    return codes_of([plain_label(text) for text in texts])


def _first_across(groups: IntArray, folds: IntArray) -> int | None:
    differs = folds != folds[_first_alike(groups)]
    return int(differs.argmax()) if differs.any() else None


def _species_leak(table: PhotoTable, folds: IntArray) -> list[str]:
    if _first_across(codes_of(table.species), folds) is None:
        return []
    return [
        "Labels are species' means, and this split has species on both sides: the scores reward naming a "
        "species, and will not hold for new ones. To test that, use --group species alone."
    ]
