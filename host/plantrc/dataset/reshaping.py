"""Datasets made from others: columns added, dropped or renamed, and records put end to end."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from plantrc.dataset.daytime import SECOND_US
from plantrc.dataset.table import BATCH_ROWS, Dataset, Event, FloatArray, IntArray
from plantrc.run.manifest import Column

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Derived:
    """`compute` takes the same rows of each of `sources`."""

    column: Column
    sources: tuple[str, ...]
    compute: Callable[..., FloatArray]


def free_name(name: str, taken: Container[str]) -> str:
    """`name`, or else `name_2`, `name_3` and so on."""
    numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(each for each in numbered if each not in taken)


def with_derived(data: Dataset, derived: Mapping[str, Derived]) -> Dataset:
    """A name that is there already is replaced."""

    def scan(names: Sequence[str]) -> Iterator[list[FloatArray]]:
        needed = [
            source for name in names for source in (derived[name].sources if name in derived else [name])
        ]
        needed = list(dict.fromkeys(needed))
        for chunk in data.scan(needed):
            held = dict(zip(needed, chunk, strict=True))
            yield [
                derived[name].compute(*(held[source] for source in derived[name].sources))
                if name in derived
                else held[name]
                for name in names
            ]

    columns = {**data.columns, **{name: each.column for name, each in derived.items()}}
    return replace(data, columns=columns, scan=scan) if derived else data


def with_whole_columns(
    data: Dataset,
    columns: Mapping[str, Column],
    read: Callable[[Sequence[str]], Sequence[FloatArray] | FloatArray],
) -> Dataset:
    """`read` gives all rows of those of the new `columns` that a scan asks for."""

    def scan(names: Sequence[str]) -> Iterator[list[FloatArray]]:
        new = [name for name in dict.fromkeys(names) if name in columns]
        old = [name for name in names if name not in columns]
        whole = dict(zip(new, read(new) if new else (), strict=True))
        slices = (
            slice(start, start + BATCH_ROWS) for start in range(0, data.n_rows if new else 0, BATCH_ROWS)
        )
        for rows, chunk in data.chunks(old) if old else ((rows, []) for rows in slices):
            held = dict(zip(old, chunk, strict=True))
            yield [whole[name][rows] if name in whole else held[name] for name in names]

    return replace(data, columns={**data.columns, **columns}, scan=scan)


def without(data: Dataset, names: Collection[str]) -> Dataset:
    return replace(data, columns={name: column for name, column in data.columns.items() if name not in names})


def renamed(data: Dataset, new_names: Mapping[str, str]) -> Dataset:
    old_names = {new: old for old, new in new_names.items()}

    def new(name: str) -> str:
        return new_names.get(name, name)

    return replace(
        data,
        columns={new(name): column for name, column in data.columns.items()},
        scan=lambda names: data.scan([old_names.get(name, name) for name in names]),
        copies={new(name): new(own) for name, own in data.copies.items()},
        other_columns=tuple(map(new, data.other_columns)),
        read_others=lambda: {new(name): cells for name, cells in data.read_others().items()},
    )


def shifted(data: Dataset, offset_us: int) -> Dataset:
    return replace(
        data,
        time_us=data.time_us + offset_us,
        events=tuple(Event(event.time_us + offset_us, event.text) for event in data.events),
        doubled_us=tuple((start + offset_us, end + offset_us) for start, end in data.doubled_us),
    )


def twin_rows(time_us: IntArray, among_us: IntArray) -> IntArray:
    """For each time, the row of `among_us` that has it, or -1. The nth repeat pairs with the nth."""
    rows = np.searchsorted(among_us, time_us) + np.arange(len(time_us)) - np.searchsorted(time_us, time_us)
    return np.where(
        (rows < len(among_us)) & (among_us[np.minimum(rows, len(among_us) - 1)] == time_us), rows, -1
    )


def stack(*parts: Dataset) -> Dataset:
    """One instrument's records as one. A row that several have is kept once, with the last's readings."""
    if len(parts) == 1:
        return parts[0]
    repeats = [np.arange(part.n_rows) - np.searchsorted(part.time_us, part.time_us) for part in parts]
    all_us, all_repeats = np.concatenate([part.time_us for part in parts]), np.concatenate(repeats)
    order = np.lexsort((all_repeats, all_us))
    is_new = np.append(True, (np.diff(all_us[order]) != 0) | (np.diff(all_repeats[order]) != 0))
    time_us = all_us[order][is_new]
    places = np.empty(len(order), np.int64)
    places[order] = np.cumsum(is_new) - 1
    # For each row, the last of the parts' rows that went into it.
    origins = order[np.append(is_new[1:], True)]
    rows_of_parts = np.split(places, np.cumsum([part.n_rows for part in parts])[:-1])

    def read(names: Sequence[str]) -> FloatArray:
        values = np.full((len(names), len(time_us)), np.nan)
        for part, rows in zip(parts, rows_of_parts, strict=True):
            held = [i for i, name in enumerate(names) if name in part.columns]
            for i, column in zip(held, part.read([names[i] for i in held]), strict=True):
                present = ~np.isnan(column)
                values[i, rows[present]] = column[present]
        return values

    columns = {name: column for part in parts for name, column in part.columns.items()}
    # A column that is empty in one file looks numeric there.
    texts = tuple(dict.fromkeys(name for part in parts for name in part.other_columns))
    texts = tuple(name for name in texts if name not in columns or np.isnan(read([name])).all())
    whole = replace(
        parts[0],
        source=" + ".join(dict.fromkeys(part.source for part in parts)),
        time_us=time_us,
        columns={},
        simulated=any(part.simulated for part in parts),
        notices=tuple(notice for part in parts for notice in part.notices),
        other_columns=texts,
        events=tuple(
            sorted(
                dict.fromkeys(event for part in parts for event in part.events),
                key=lambda event: event.time_us,
            )
        ),
        copies={name: own for part in parts for name, own in part.copies.items()},
        doubled_us=tuple(dict.fromkeys(span for part in parts for span in part.doubled_us)),
        read_others=lambda: _stacked_texts(parts, texts, origins),
    )
    whole = with_offsets(whole, np.concatenate([wall_offsets_us(part) for part in parts])[origins])
    return with_whole_columns(
        whole, {name: column for name, column in columns.items() if name not in texts}, read
    )


def wall_offsets_us(data: Dataset) -> IntArray:
    """How far each row's wall clock is ahead of its `time_us`."""
    offsets_us = np.full(data.n_rows, (data.utc_offset_s or 0) * SECOND_US)
    return offsets_us if data.summer_shift_us is None else offsets_us + data.summer_shift_us


def with_offsets(data: Dataset, offsets_us: IntArray) -> Dataset:
    """The inverse of `wall_offsets_us`."""
    shift_us = offsets_us - offsets_us[0]
    return replace(
        data,
        utc_offset_s=None if data.utc_offset_s is None else int(offsets_us[0]) // SECOND_US,
        summer_shift_us=shift_us if shift_us.any() else None,
    )


def _stacked_texts(
    parts: Sequence[Dataset], names: Sequence[str], origins: IntArray
) -> dict[str, "pa.ChunkedArray"]:
    import pyarrow as pa

    from plantrc.dataset.arrays import take

    held = [part.read_others() for part in parts]
    texts = {}
    for name in names:
        kinds = {cells[name].type for cells in held if name in cells}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        chunks = [
            chunk
            for part, cells in zip(parts, held, strict=True)
            for chunk in (cells[name].cast(kind).chunks if name in cells else [pa.nulls(part.n_rows, kind)])
        ]
        texts[name] = take(pa.chunked_array(chunks, kind), origins)
    return texts
