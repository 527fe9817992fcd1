"""Files from other instruments, put on one clock: into one table, or beside a run."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from plantrc.dataset.daytime import format_time
from plantrc.dataset.joining import (
    check_same_clock,
    continues,
    empty_grid,
    format_extent,
    join,
    label_for,
    overlaps,
    regular_times,
    rows_outside,
)
from plantrc.dataset.reshaping import shifted, stack
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import Dataset
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.files import refuse_to_overwrite
from plantrc.importers.clocks import Clocks
from plantrc.importers.import_result import ImportResult
from plantrc.importers.loading import Data, Reading, load_dataset
from plantrc.importers.raw_table import ReadOptions, count_of
from plantrc.importers.roles import Patterns, with_roles, with_standard_roles
from plantrc.importers.run_folder import load_samples
from plantrc.importers.run_imports import read_imports, save_imports, with_imports
from plantrc.importers.stored import write_dataset
from plantrc.importers.streaming import stream_csv


def import_files(
    files: Data | Sequence[Data],
    output: Path | str | None = None,
    *,
    step: str | None = None,
    offset: str | None = None,
    sync: str | None = None,
    max_gap: str | None = None,
    state: Patterns = (),
    inputs: Patterns = (),
    targets: Patterns = (),
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> ImportResult:
    """Join `files` on the times of the first, or on a regular `step`, and write them to any `output`.

    Files that continue one another are put end to end first. `offset`, or the one found from the signal
    `sync`, moves every record but the first; `offset` also moves a lone one. `max_gap` is the longest step
    to interpolate over. `state`, `inputs` and `targets` give roles to columns, by name or glob. `overwrite`
    replaces an `output` that exists, and `reading` are the options of `load_dataset`.
    """
    path = None if output is None else Path(output)
    if path:
        refuse_to_overwrite(path, overwrite)
    sources, clocks = _as_sources(files), Clocks(offset, sync)

    def finish(data: Dataset, notices: Sequence[str]) -> Dataset:
        return replace(with_roles([data], state, inputs, targets)[0], notices=tuple(notices))

    if path and len(sources) == 1 and isinstance(sources[0], Path | str) and not (step or offset or sync):
        options = ReadOptions(**reading)
        if data := stream_csv(Path(sources[0]), path, options, lambda data: finish(data, _notices([data]))):
            return ImportResult(data, (data,), tuple(data.columns), {}, data.notices, (path,))
    loaded = [load_dataset(each, **reading) for each in sources]
    if len(loaded) > 1:
        check_same_clock(loaded)
    elif not loaded[0].has_time:
        raise PlantrcError(f"{loaded[0].source} has no time column; if it has, name it with --time-column")
    groups = _group(loaded)
    records = [stack(*group) for group in groups]
    if sync and len(records) == 1:
        raise PlantrcError("--sync needs a second instrument's file, or a run, to compare the clock with")
    notices = [*_notices(loaded), *filter(None, map(_overlap_notice, groups, records))]
    moved = slice(1 if len(records) > 1 else 0, None)
    records[moved] = map(shifted, records[moved], clocks.offsets_us(records[moved], records[0]))
    joined, join_notices = _join_all(records, _duration_us(step), _duration_us(max_gap))
    data = finish(joined, [*notices, *clocks.notices, *join_notices])
    if path:
        write_dataset(data, path)
    written = (path,) if path else ()
    return ImportResult(data, tuple(loaded), tuple(data.columns), clocks.offsets_s, data.notices, written)


def import_into_run(
    files: Data | Sequence[Data],
    run: Path | str,
    *,
    name: str | None = None,
    offset: str | None = None,
    sync: str | None = None,
    max_gap: str | None = None,
    state: Patterns = (),
    inputs: Patterns = (),
    targets: Patterns = (),
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> ImportResult:
    """Keep `files` beside a `run`, which may be recording. From then on their columns are part of it.

    Each is kept under `name`, or its own. `overwrite` replaces an import of that name that disagrees with it.
    `offset` or `sync` moves every file's clock. The other options are those of `import_files`.
    """
    run, clocks = Path(run), Clocks(offset, sync)
    samples = load_samples(run)
    loaded = [load_dataset(each, **reading) for each in _as_sources(files)]
    check_same_clock([samples, *loaded])
    groups = _group(loaded)
    records = [stack(*group) for group in groups]
    offsets_us = clocks.offsets_us(records, samples)
    notices, parts = [*_notices(loaded), *clocks.notices], []
    for group, record, offset_us in zip(groups, records, offsets_us, strict=True):
        if not overlaps(moved := shifted(record, offset_us), samples):
            raise PlantrcError(f"{_never_meets(moved, samples)}; check --tz and the instrument's date")
        notices += _doubled_notices(record)
        parts += [with_standard_roles(shifted(data, offset_us)) for data in group]
    parts = with_roles(parts, state, inputs, targets)
    named = [(_slug(name) if name else _name_of(data), data) for data in parts]
    written = save_imports(run, named, _duration_us(max_gap), overwrite)

    whole_run = with_imports(samples, read_imports(run))
    if whole_run.frames and any(data.scene for data in parts):
        whole_run = whole_run.frames
    columns = tuple(name for name in whole_run.columns if name not in samples.columns)
    if not any(column.role for data in parts for column in data.columns.values()):
        own = list_names(dict.fromkeys(name for data in parts for name in data.columns))
        notices.append(f"no column has a role, so analysis uses only those that are named to it: {own}")
    return ImportResult(whole_run, tuple(loaded), columns, clocks.offsets_s, tuple(notices), written)


def _join_all(
    records: Sequence[Dataset], step_us: int | None, max_gap_us: int | None
) -> tuple[Dataset, list[str]]:
    """One record for each instrument, on the times of the first or on a regular step; and notices."""
    first, *others = records
    notices = [
        f"{_never_meets(data, first)}, so each keeps its own rows"
        for data in others
        if not overlaps(data, first)
    ]
    grid = empty_grid(first, regular_times(records, step_us)) if step_us else first
    labels = [] if step_us else [label_for(first, _name_of(first), [])]
    for data in records if step_us else others:
        labels.append(label_for(data, _name_of(data), labels))
        if not step_us and not overlaps(data, first):
            grid = stack(grid, empty_grid(data, data.time_us))
        elif not step_us and (n_outside := rows_outside(data, grid)):
            notices.append(
                f"{data.source}: {count_of(n_outside, 'row')} before or after the times of the first file "
                "left out; --step keeps all times"
            )
        notices += _doubled_notices(data)
        grid = join(grid, data, labels[-1], max_gap_us)
    return replace(grid, format="table") if others or step_us else grid, notices


def _overlap_notice(files: Sequence[Dataset], record: Dataset) -> str | None:
    if not (n_repeated := sum(data.n_rows for data in files) - record.n_rows):
        return None
    return f"{record.source}: one record, with {count_of(n_repeated, 'row')} in common kept once"


def _notices(loaded: Sequence[Dataset]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"{data.source}: {notice}" for data in loaded for notice in data.notices))


def _as_sources(files: Data | Sequence[Data]) -> Sequence[Data]:
    sources = files if isinstance(files, Sequence) and not isinstance(files, str) else [files]
    if not sources:
        raise PlantrcError("there is no file to import")
    return sources


def _group(loaded: Sequence[Dataset]) -> list[list[Dataset]]:
    """The files of each instrument."""
    groups: list[list[Dataset]] = []
    for data in loaded:
        if group := next((group for group in groups if all(continues(data, each) for each in group)), None):
            group.append(data)
        else:
            groups.append([data])
    return groups


def _never_meets(data: Dataset, grid: Dataset) -> str:
    return f"{data.source} ({format_extent(data)}) shares no time with {grid.source} ({format_extent(grid)})"


def _doubled_notices(data: Dataset) -> list[str]:
    return [
        f"{data.source}: its clock ran twice from {format_time(data, start)} to {format_time(data, end)}, so "
        "readings that differ there are not joined"
        for start, end in data.doubled_us
    ]


def _name_of(data: Dataset) -> str:
    return _slug(Path(data.source.split(" + ")[0]).stem)


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:80] or "table"


def _duration_us(duration: str | None) -> int | None:
    return 1000 * parse_duration_ms(duration) if duration else None
