"""Files from other instruments, put on one clock: into one table, or beside a run."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from plantrc.dataset.daytime import DAY_US, SECOND_US
from plantrc.dataset.joining import (
    check_same_clock,
    continues,
    empty_grid,
    format_span,
    format_time,
    join,
    label_for,
    overlaps,
    regular_times,
    rows_outside,
)
from plantrc.dataset.reshaping import free_name, shifted, stack
from plantrc.dataset.selection import list_names
from plantrc.dataset.synchronising import estimate_offset
from plantrc.dataset.table import Dataset
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.files import lock_folder, refuse_to_overwrite
from plantrc.importers.loading import Reading, load_dataset
from plantrc.importers.raw_table import count_of
from plantrc.importers.roles import Patterns, with_roles, with_standard_roles
from plantrc.importers.run_folder import load_samples
from plantrc.importers.run_imports import Import, plan_import, read_imports, with_imports
from plantrc.importers.stored import write_dataset
from plantrc.importers.streaming import stream_csv
from plantrc.run.imports import IMPORTS_NAME, import_path

_MAX_OFFSET_US = 36_525 * DAY_US

Source = Dataset | Path | str


@dataclass(frozen=True)
class ImportResult:
    """`data` is the joined table, or the run with its imports. `written` is empty if nothing was new."""

    data: Dataset
    files: tuple[Dataset, ...]
    columns: tuple[str, ...]
    offsets_s: dict[str, float]
    notices: tuple[str, ...]
    written: tuple[Path, ...] = ()

    @property
    def rows(self) -> int:
        return self.data.n_rows

    def to_json(self) -> dict[str, Any]:
        data = self.data
        return {
            "written": list(map(str, self.written)),
            **_summary(data),
            "files": [{"file": each.source, "format": each.format, **_summary(each)} for each in self.files],
            "columns": [
                {
                    "name": name,
                    "unit": data.columns[name].unit,
                    "role": data.columns[name].role,
                    "copy_of": data.copies.get(name),
                }
                for name in self.columns
            ],
            "events": [
                {"time": format_time(data, event.time_us), "text": event.text} for event in data.events
            ],
            "offsets_s": self.offsets_s,
            "notices": list(self.notices),
        }


def import_files(
    files: Source | Sequence[Source],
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
    """Join files on the times of the first, or on a regular `step`, and write them to any `output`.

    Files that continue one another are put end to end first. `offset`, or the one found from the signal
    `sync`, moves every record but the first; `offset` also moves a lone one.
    """
    if output is not None:
        refuse_to_overwrite(Path(output), overwrite)
    sources = _as_sources(files)
    if output is not None and len(sources) == 1 and not (step or offset or sync):

        def finish(data: Dataset) -> Dataset:
            return replace(with_roles([data], state, inputs, targets)[0], notices=_notices([data]))

        if not isinstance(sources[0], Dataset) and (
            data := stream_csv(Path(sources[0]), Path(output), reading, finish)
        ):
            return ImportResult(data, (data,), tuple(data.columns), {}, data.notices, (Path(output),))
    loaded = _load(sources, reading)
    if len(loaded) > 1:
        check_same_clock(loaded)
    elif not loaded[0].has_time:
        raise PlantrcError(f"{loaded[0].source} has no time column; if it has, name it with --time-column")
    clocks = _Clocks(loaded, offset, sync)
    grid, *others = (stack(*parts) for parts in _group(loaded))
    if sync and not others:
        raise PlantrcError("--sync needs a second instrument's file, or a run, to compare the clock with")
    if not others:
        grid = clocks.correct(grid, grid)
    others = [clocks.correct(data, grid) for data in others]

    apart = [data for data in others if not overlaps(data, grid)]
    clocks.notices += [_never_meets(data, grid) + ", so each keeps its own rows" for data in apart]
    if step:
        others.insert(0, grid)
        grid = empty_grid(grid, regular_times(others, _duration_us(step)))
    labels = [] if step else [label_for(grid, _name_of(grid), [])]
    for data in others:
        labels.append(label_for(data, _name_of(data), labels))
        if not step and any(data is each for each in apart):
            grid = stack(grid, empty_grid(data, data.time_us))
        elif not step and (n_outside := rows_outside(data, grid)):
            clocks.notices.append(
                f"{data.source}: {count_of(n_outside, 'row')} before or after the times of the first file "
                "left out; --step keeps all times"
            )
        clocks.notices += _doubled_notices(data)
        grid = join(grid, data, labels[-1], _duration_us(max_gap) if max_gap else None)
    (grid,) = with_roles([grid], state, inputs, targets)
    grid = replace(grid, notices=tuple(clocks.notices), format=grid.format if not others else "table")
    if output is not None:
        write_dataset(grid, Path(output))
    written = () if output is None else (Path(output),)
    return ImportResult(grid, tuple(loaded), tuple(grid.columns), clocks.offsets_s, grid.notices, written)


def import_into_run(
    files: Source | Sequence[Source],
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
    """Keep files beside a run, which may be recording. From then on their columns are read as part of it.

    Each is kept under `name`, or its own. `overwrite` replaces an import of that name that disagrees with it.
    """
    run = Path(run)
    samples = load_samples(run)
    loaded = _load(_as_sources(files), reading)
    check_same_clock([samples, *loaded])
    clocks = _Clocks(loaded, offset, sync)
    parts = []
    for group in _group(loaded):
        whole = stack(*group)
        corrected = clocks.correct(whole, samples)
        if not overlaps(corrected, samples):
            raise PlantrcError(f"{_never_meets(corrected, samples)}; check --tz and the instrument's date")
        clocks.notices += _doubled_notices(whole)
        parts += [shifted(data, int(corrected.time_us[0] - whole.time_us[0])) for data in group]
    parts = with_roles(list(map(with_standard_roles, parts)), state, inputs, targets)
    max_gap_us = _duration_us(max_gap) if max_gap else None

    with lock_folder(
        run / IMPORTS_NAME, f"another import into {run} is under way; try again when it has ended"
    ):
        imports = {each.name: each for each in read_imports(run)}
        changed: dict[str, Import] = {}
        for data in parts:
            # Two of these files may share a name, and must not replace each other.
            wanted = free_name(_slug(name) if name else _name_of(data), changed)
            if planned := plan_import(list(imports.values()), data, wanted, max_gap_us, overwrite):
                imports[planned.name] = changed[planned.name] = planned
        for each in changed.values():
            # A faulty cell must show before anything is saved.
            deque(each.data.scan(list(each.data.columns)), maxlen=0)
        for each in changed.values():
            each.save(run)
        whole_run = with_imports(samples, read_imports(run))
    if whole_run.frames and any(data.scene for data in parts):
        whole_run = whole_run.frames
    columns = tuple(name for name in whole_run.columns if name not in samples.columns)
    if not any(column.role for data in parts for column in data.columns.values()):
        own = list_names(dict.fromkeys(name for data in parts for name in data.columns))
        clocks.notices.append(
            f"no column has a role, so analysis uses only those that are named to it: {own}"
        )
    written = tuple(import_path(run, each) for each in changed)
    return ImportResult(whole_run, tuple(loaded), columns, clocks.offsets_s, tuple(clocks.notices), written)


class _Clocks:
    """Moves records by the offset that is given or found, and gathers what there is to tell."""

    def __init__(self, loaded: Sequence[Dataset], offset: str | None, sync: str | None) -> None:
        if offset and sync:
            raise PlantrcError("give --offset or --sync, not both")
        self._sync = sync
        self._offset_us = _signed_duration_us(offset) if offset else 0
        self.offsets_s: dict[str, float] = {}
        self.notices = list(_notices(loaded))

    def correct(self, data: Dataset, reference: Dataset) -> Dataset:
        offset_us = self._offset_us
        if self._sync:
            found = estimate_offset(reference, data, self._sync)
            offset_us = found.offset_us
            self.notices.append(
                f"{data.source}: its clock is moved by {offset_us / SECOND_US:+g} s, where the changes of "
                f"{self._sync} correlate at {found.correlation:.2f}"
            )
        if offset_us or self._sync:
            self.offsets_s[data.source] = offset_us / SECOND_US
        return shifted(data, offset_us)


def _notices(loaded: Sequence[Dataset]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"{data.source}: {notice}" for data in loaded for notice in data.notices))


def _as_sources(files: Source | Sequence[Source]) -> Sequence[Source]:
    sources = [files] if isinstance(files, Source) else files
    if not sources:
        raise PlantrcError("there is no file to import")
    return sources


def _load(sources: Sequence[Source], reading: Reading) -> list[Dataset]:
    return [
        _in_zone(each, reading.get("tz")) if isinstance(each, Dataset) else load_dataset(each, **reading)
        for each in sources
    ]


def _in_zone(data: Dataset, tz: str | None) -> Dataset:
    if tz and data.utc_offset_s is None:
        raise PlantrcError(
            f"{data.source} was read without a zone; give tz to load_dataset or dataset_from_frame"
        )
    return data


def _group(loaded: Sequence[Dataset]) -> list[list[Dataset]]:
    """The files of each instrument."""
    groups: list[list[Dataset]] = []
    for data in loaded:
        if group := next((group for group in groups if all(continues(data, each) for each in group)), None):
            group.append(data)
        else:
            groups.append([data])
    return groups


def _summary(data: Dataset) -> dict[str, Any]:
    return {
        "rows": data.n_rows,
        "first": format_time(data, data.time_us[0]),
        "last": format_time(data, data.time_us[-1]),
    }


def _never_meets(data: Dataset, grid: Dataset) -> str:
    return f"{data.source} ({format_span(data)}) shares no time with {grid.source} ({format_span(grid)})"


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


def _duration_us(duration: str) -> int:
    return 1000 * parse_duration_ms(duration)


def _signed_duration_us(duration: str) -> int:
    size = duration.strip().lstrip("+-−")
    if re.fullmatch("0+ ?[a-z]*", size):
        return 0
    if (size_us := _duration_us(size)) > _MAX_OFFSET_US:
        raise PlantrcError(f"--offset {duration} is more than 100 years")
    return -size_us if duration.strip()[0] in "-−" else size_us
