"""Keeping tables beside a run, and reading them back onto its samples."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from plantrc.dataset.frames import with_camera
from plantrc.dataset.joining import continues, join, label_for, overlaps
from plantrc.dataset.reshaping import free_name, stack, twin_rows
from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.files import lock_folder
from plantrc.importers.raw_table import ReadOptions
from plantrc.importers.stored import load_parquet, write_dataset
from plantrc.run.imports import IMPORTS_NAME, import_path, list_imports


@dataclass(frozen=True)
class Import:
    """Imports with one `series` are one instrument's record. `origin` is the name that was asked for."""

    name: str
    data: Dataset
    origin: str
    series: str
    order: int
    max_gap_us: int | None

    def save(self, run: Path) -> None:
        fields = {name: getattr(self, name) for name in ("origin", "series", "order", "max_gap_us")}
        write_dataset(self.data, import_path(run, self.name), {"import": fields})


def read_imports(run: Path) -> list[Import]:
    """In the order in which they came."""
    imports = []
    for path in list_imports(run):
        data, description = load_parquet(path, ReadOptions())
        match description.get("import"):
            case {
                "origin": str(origin),
                "series": str(series),
                "order": int(order),
                "max_gap_us": int() | None as gap,
            }:
                imports.append(Import(path.stem, data, origin, series, order, gap))
            case _:
                raise PlantrcError(
                    f"{path} was not put there by `plantrc import --into`; move it out of the run"
                )
    return sorted(imports, key=lambda each: each.order)


def with_imports(samples: Dataset, imports: Sequence[Import]) -> Dataset:
    """Of several cameras, or readings of one, the last to be imported counts."""
    camera = None
    for series in dict.fromkeys(each.series for each in imports):
        members = [each for each in imports if each.series == series]
        data = stack(*(each.data for each in members))
        if data.scene:
            camera = data
        elif overlaps(data, samples):
            samples = join(samples, data, series, members[-1].max_gap_us)
        else:
            samples = replace(
                samples, notices=(*samples.notices, f"left out the import {series}, which meets no sample")
            )
    return with_camera(samples, camera) if camera else samples


def save_imports(
    run: Path, named: Sequence[tuple[str, Dataset]], max_gap_us: int | None, overwrite: bool
) -> tuple[Path, ...]:
    """Each record under its name, unless the run holds it already. Returns the files that were written."""
    with lock_folder(
        run / IMPORTS_NAME, f"another import into {run} is under way; try again when it has ended"
    ):
        imports = {each.name: each for each in read_imports(run)}
        changed: dict[str, Import] = {}
        for name, data in named:
            # Two of these files may share a name, and must not replace each other.
            wanted = free_name(name, changed)
            if planned := _plan_import(list(imports.values()), data, wanted, max_gap_us, overwrite):
                imports[planned.name] = changed[planned.name] = planned
        for each in changed.values():
            # A faulty cell must show before anything is saved.
            deque(each.data.scan(list(each.data.columns)), maxlen=0)
        for each in changed.values():
            each.save(run)
    return tuple(import_path(run, name) for name in changed)


def _plan_import(
    imports: Sequence[Import], data: Dataset, name: str, max_gap_us: int | None, overwrite: bool
) -> Import | None:
    """What to save so that the run holds `data`; None if it does already."""
    for each in imports:
        same_roles = all(each.data.columns.get(own) == column for own, column in data.columns.items())
        if same_roles and each.max_gap_us == max_gap_us and _holds(each.data, data):
            return None
    for each in (
        each
        for each in imports
        if each.origin == name or (_holds(each.data, data) and _holds(data, each.data))
    ):
        if not _holds(data, each.data):  # If it does, it is the same log, grown longer.
            if continues(data, each.data) and not _same_readings(data, each.data):
                continue  # the next log, under the same name
            if not overwrite:
                raise PlantrcError(
                    f"the run already has an import named {name!r}, with other times or readings than "
                    f"{data.source}. Replace it with --overwrite, or keep both with --name"
                )
        return replace(each, data=data, max_gap_us=max_gap_us)
    series = dict.fromkeys(each.series for each in imports)
    fitting = (
        one for one in series if all(continues(data, each.data) for each in imports if each.series == one)
    )
    return Import(
        name=free_name(name, [each.name for each in imports]),
        data=data,
        origin=name,
        series=next(fitting, None) or label_for(data, name, list(series)),
        order=max((each.order for each in imports), default=0) + 1,
        max_gap_us=max_gap_us,
    )


def _holds(whole: Dataset, part: Dataset) -> bool:
    if not set(part.columns) <= set(whole.columns) or (twin_rows(part.time_us, whole.time_us) < 0).any():
        return False
    ours, theirs = part.read(list(part.columns)), whole.read(list(part.columns))
    return bool(np.all((ours == theirs[:, twin_rows(part.time_us, whole.time_us)]) | np.isnan(ours)))


def _same_readings(data: Dataset, other: Dataset) -> bool:
    """Whatever their times: the same file, perhaps grown, read with another zone or offset."""
    names, n_rows = list(data.columns), min(data.n_rows, other.n_rows)
    return (
        n_rows > 1
        and names == list(other.columns)
        and np.array_equal(data.read(names)[:, :n_rows], other.read(names)[:, :n_rows], equal_nan=True)
    )
