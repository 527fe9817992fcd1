"""A folder of cubes as a dataset with a row for each frame. Rows wait in a scratch file, not in memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import from_strings
from plantrc.dataset.daytime import DAY_US
from plantrc.dataset.table import Dataset, FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.hyperspectral.channels import Plan, make_plan
from plantrc.hyperspectral.cubes import Cube, read_cube
from plantrc.hyperspectral.folder import CubeOptions, list_cubes, sort_folder
from plantrc.importers.assembly import RowOrder, assemble
from plantrc.importers.loading import Reading
from plantrc.importers.parquet import list_parts
from plantrc.importers.raw_table import RawTable, ReadOptions, batches_in_memory, count_of
from plantrc.importers.records import read_records
from plantrc.importers.time_column import read_times
from plantrc.importers.times import in_zone
from plantrc.run.manifest import MANIFEST_NAME

# Like `map`, and also in order, but free to work elsewhere.
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

_N_PROBES = 12
_VALUES_IN_A_CHUNK = 2**24
# A batch is worth sending to another process, and its rows are small enough to send back.
_MOST_FRAMES_IN_A_BATCH, _VALUES_READ_IN_A_BATCH, _VALUES_SENT_IN_A_BATCH = 2000, 2**28, 2**23


@dataclass(frozen=True)
class _Frame:
    """With what a table says of it, which goes before what the file says."""

    path: Path
    time: str | None = None
    exposure_ms: float | None = None

    def read(self) -> Cube:
        cube = read_cube(self.path)
        return replace(cube, time=self.time or cube.time, exposure_ms=self.exposure_ms or cube.exposure_ms)


def holds_cubes(path: Path) -> bool:
    if path.is_dir() and ((path / MANIFEST_NAME).is_file() or list_parts(path)):
        return False
    return bool(list_cubes(path))


def load_cubes(
    folder: Path | str,
    options: CubeOptions | None = None,
    *,
    frame_table: Path | str | None = None,
    spread: Spread = map,
    on_progress: Callable[[int, int], None] | None = None,
    **reading: Unpack[Reading],
) -> Dataset:
    """Read a folder of ENVI cubes or TIFFs. `import_files` and `import_into_run` take the result.

    `options` say how the cubes in `folder` become channels, and `reading` are those of `load_dataset`.
    `frame_table` has a `file` column, and a `time` or `exposure` for frames that do not give their own.
    `spread` may be the `map` of `Workers`. `on_progress` gets the frames done and in all.
    """
    folder = Path(folder)
    paths, options, notices = sort_folder(folder, options or CubeOptions())
    frames = _listed(paths, Path(frame_table), reading) if frame_table else list(map(_Frame, paths))
    probes = _probes(frames, str(folder), reading)
    plan, scene, columns, plan_notices = make_plan(probes, options)
    notices += [*probes[0].notices, *plan_notices]

    n_read = len(plan.places[0]) * plan.shape[2]
    size = min(
        _MOST_FRAMES_IN_A_BATCH, _VALUES_READ_IN_A_BATCH // n_read, _VALUES_SENT_IN_A_BATCH // len(columns)
    )
    size = max(size, 1)
    # Workers may have another working directory.
    whole = [replace(frame, path=frame.path.absolute()) for frame in frames]
    batches = [whole[start : start + size] for start in range(0, len(frames), size)]
    times: list[str] = []
    with tempfile.TemporaryFile() as scratch:
        for batch_times, rows in spread(partial(_read_batch, plan), batches):
            scratch.write(rows.data)
            times += batch_times
            if on_progress:
                on_progress(len(times), len(frames))
        scratch.flush()
        table = np.asarray(np.memmap(scratch, np.float64, "r", shape=(len(frames), len(columns))))
    data, order = _timed(times, paths, str(folder), reading)
    if n_clipped := int(np.count_nonzero(table[:, -1])):
        notices.append(
            f"saturated values are left out of {count_of(n_clipped, 'frame')}: "
            f"at most {100 * table[:, -1].max():.2g} % of a frame's"
        )
    position = {name: index for index, name in enumerate(columns)}
    step = max(_VALUES_IN_A_CHUNK // len(columns), 1)

    def scan(names: Sequence[str]) -> Iterator[list[FloatArray]]:
        wanted = [position[name] for name in names]
        for start in range(0, len(order), step):
            yield list(table[order[start : start + step]].T[wanted])

    if not plan.has_exposure:
        del columns["exposure"]
    return replace(
        data,
        columns=columns,
        scan=scan,
        simulated=probes[0].simulated,
        notices=(*notices, *data.notices),
        format="camera",
        scene=scene,
    )


def _read_batch(plan: Plan, frames: Sequence[_Frame]) -> tuple[list[str], FloatArray]:
    times, rows = [], []
    for frame in frames:
        times.append(_time_of(cube := frame.read()))
        rows.append(plan.row(cube))
    return times, np.array(rows)


def _time_of(cube: Cube) -> str:
    if cube.time is None:
        raise PlantrcError(
            f"{cube.path} has no time: give it an `acquisition time`, a name such as 2026-03-02T10-00-00, "
            "or a row in --frame-table"
        )
    return cube.time


def _probes(frames: Sequence[_Frame], source: str, reading: Reading) -> list[Cube]:
    """Frames from all over the first day: it has light at some time, and is never a test day."""
    early = list(frames)
    for _ in range(2):
        chosen = early[:: -(-len(early) // (4 * _N_PROBES))]
        if len(chosen) < 2:
            break
        data, order = _timed([_time_of(f.read()) for f in chosen], [f.path for f in chosen], source, reading)
        if (np.diff(order) < 0).any() or data.time_us[-1] - data.time_us[0] <= DAY_US:
            break
        early = early[: early.index(chosen[int(np.searchsorted(data.time_us, data.time_us[0] + DAY_US))])]
    return [frame.read() for frame in early[:: -(-len(early) // _N_PROBES)]]


def _timed(
    times: list[str], paths: Sequence[Path], source: str, reading: Reading
) -> tuple[Dataset, IntArray]:
    """A dataset with no columns, and the frame of each of its rows."""
    cells = pa.Table.from_arrays([from_strings(times)], ["time"])
    table = RawTable(source, cells.schema, batches_in_memory(cells), lambda row: paths[row].name)
    options = ReadOptions("time", reading.get("date_order"), tz=reading.get("tz"))
    parsed = read_times(table, 0, options)
    data = assemble(table, options, (parsed, [0]))
    utc_us = in_zone(parsed, options.tz, table).us if options.tz else parsed.us
    return data, RowOrder(table, utc_us, parsed.valid).arrange(np.arange(len(times)))


def _listed(paths: Sequence[Path], table: Path, reading: Reading) -> list[_Frame]:
    cells: dict[str, Any] = {
        name: each for name, each in reading.items() if name not in ("tz", "time_column")
    }
    records = read_records(table, **cells)
    file = records.require("file", "filename", "frame", "name")
    time = records.find("time", "timestamp", "datetime", "acquisition time")
    exposure = records.find("exposure", "exposure ms", "exposure time", "integration time")
    if not (time or exposure):
        records.require("time", "exposure")
    times = records.text(time) if time else [""] * records.n_rows
    exposures_ms = records.numbers(exposure) if exposure else np.full(records.n_rows, np.nan)
    if exposure and (exposures_ms <= 0).any():
        raise records.error(int((exposures_ms <= 0).argmax()), exposure, "is not above zero")
    row_of: dict[str, int] = {}
    stems = {path.stem.casefold() for path in paths}
    for row, name in enumerate(records.text(file)):
        base = Path(name.replace("\\", "/").casefold())
        if name and row_of.setdefault(base.name if base.name in stems else base.stem, row) != row:
            raise records.error(row, file, "is listed twice")
    if unlisted := [path for path in paths if path.stem.casefold() not in row_of]:
        raise PlantrcError(f"{table} has no row for {unlisted[0].name}")
    rows = [row_of[path.stem.casefold()] for path in paths]
    return [
        _Frame(path, times[row] or None, float(np.nan_to_num(exposures_ms[row])) or None)
        for path, row in zip(paths, rows, strict=True)
    ]
