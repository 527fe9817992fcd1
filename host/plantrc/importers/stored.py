"""An imported table as Parquet: `time`, then the columns, with all else as JSON under the key `plantrc`."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from plantrc.dataset.arrays import from_floats, from_integers, is_text, to_floats
from plantrc.dataset.daytime import SECOND_US
from plantrc.dataset.reshaping import free_name
from plantrc.dataset.scene import Scene
from plantrc.dataset.table import BATCH_ROWS, Dataset, Event, FloatArray
from plantrc.errors import PlantrcError
from plantrc.files import atomic_write, sync_file
from plantrc.importers.assembly import assemble
from plantrc.importers.parquet import batch_rows, parquet_table
from plantrc.importers.raw_table import ReadOptions
from plantrc.importers.zones import format_offset
from plantrc.run.manifest import SIMULATED_METADATA, Column, Role

TABLE_FORMAT = "plantrc-table"
TABLE_VERSION = 1

_KEY = b"plantrc"
_NOTICES_KEY = b"plantrc_notices"
_SAMPLED_ROWS = 4096


def write_dataset(data: Dataset, path: Path, extra: Mapping[str, Any] | None = None) -> None:
    """Replaces `path` atomically. `extra` joins the description."""
    write_tables(as_tables(data, table_schema(data, extra)), path, lambda: data.notices)


def table_schema(data: Dataset, extra: Mapping[str, Any] | None = None) -> pa.Schema:
    others = data.read_others()
    names = {name: name for name in (*data.columns, *others)}
    if "time" in names:
        names["time"] = free_name("time", names)
    fields = [
        pa.field("time", _time_type(data)),
        *(pa.field(names[name], pa.float64()) for name in data.columns),
        *(pa.field(names[name], cells.type) for name, cells in others.items()),
    ]
    metadata = {_KEY: _as_json(_describe(data, names) | dict(extra or {}))}
    return pa.schema(fields, metadata | (SIMULATED_METADATA if data.simulated else {}))


def as_tables(data: Dataset, schema: pa.Schema) -> Iterator[pa.Table]:
    """One for each row group."""
    others = data.read_others()
    for rows, columns in _row_groups(data):
        time = from_integers(data.time_us[rows], schema.field(0).type)
        numbers = [pa.chunked_array(list(map(from_floats, pieces))) for pieces in columns]
        yield pa.table([time, *numbers, *(cells[rows] for cells in others.values())], schema=schema)


def write_tables(tables: Iterator[pa.Table], path: Path, notices: Callable[[], Sequence[str]]) -> None:
    """Replaces `path` atomically, unless `tables` raises. `notices` are asked for after the last table."""
    first = next(tables)
    # While one row group is prepared, the last is encoded and the one before that goes to disk.
    with (
        atomic_write(path) as scratch,
        scratch.open("wb") as file,
        _writer(scratch, first) as writer,
        ThreadPoolExecutor(2) as helpers,
    ):
        writing = syncing = helpers.submit(writer.write_table, first)
        del first
        for table in tables:
            writing.result()
            writing = helpers.submit(writer.write_table, table)
            if syncing.done():
                syncing.result()
                syncing = helpers.submit(sync_file, file.fileno())
        writing.result()
        syncing.result()
        writer.add_key_value_metadata({_NOTICES_KEY: _as_json(notices())})


def load_parquet(path: Path, options: ReadOptions) -> tuple[Dataset, dict[str, Any]]:
    """Any Parquet table, and its description if plantrc wrote one."""
    table = parquet_table(path)
    document = (table.schema.metadata or {}).get(_KEY)
    if document is None or "time" not in table.names:
        return assemble(table, options), {}
    typed = not options.time_column and not is_text(table.types[table.names.index("time")])
    data = assemble(replace(table, typed=typed), replace(options, time_column=options.time_column or "time"))
    try:
        description = json.loads(document)
        if description["format"] != TABLE_FORMAT:
            return data, {}
        if (version := description["version"]) != TABLE_VERSION:
            raise PlantrcError(
                f"{path} has table format {version}, and this plantrc reads {TABLE_VERSION}; upgrade plantrc"
            )
        return _restore(data, description, options), description
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise PlantrcError(f"the description in {path} is damaged: {error!r}") from error


def _as_json(document: Any) -> bytes:
    return json.dumps(document, ensure_ascii=False).encode(errors="replace")


def _time_type(data: Dataset) -> pa.DataType:
    if not data.dated:
        return pa.duration("us")
    if data.utc_offset_s is None:
        return pa.timestamp("us")
    return pa.timestamp("us", data.zone or (format_offset(data.utc_offset_s) if data.utc_offset_s else "UTC"))


def _describe(data: Dataset, names: Mapping[str, str]) -> dict[str, Any]:
    shifts = []
    if data.summer_shift_us is not None and not data.zone:
        changes = np.flatnonzero(np.diff(data.summer_shift_us)) + 1
        shifts = np.array([data.time_us[changes], data.summer_shift_us[changes]]).T.tolist()
    return {
        "format": TABLE_FORMAT,
        "version": TABLE_VERSION,
        "instrument": data.format,
        "zoned": data.utc_offset_s is not None,
        "columns": {names[name]: vars(column) for name, column in data.columns.items()},
        "copies": dict(data.copies),
        "events": [{"time_us": event.time_us, "text": event.text} for event in data.events],
        "doubled_us": data.doubled_us,
        "clock_shifts_us": shifts,
        "schedule_sha256": data.schedule_sha256,
        "scene": data.scene and vars(data.scene),
    }


def _restore(data: Dataset, description: dict[str, Any], options: ReadOptions) -> Dataset:
    stored = {name: Column(**column) for name, column in description["columns"].items()}
    if any(
        each.role not in (None, *get_args(Role)) or not isinstance(each.unit, str | None)
        for each in stored.values()
    ):
        raise ValueError("a unit or role that is not known")

    def moved(time_us: int) -> int:
        """By as much as --tz has moved the rows near it."""
        if description["zoned"] or data.utc_offset_s is None:
            return int(time_us)
        utc_us = int(time_us) - data.utc_offset_s * SECOND_US
        row = min(int(np.searchsorted(data.time_us, utc_us)), data.n_rows - 1)
        return utc_us - (0 if data.summer_shift_us is None else int(data.summer_shift_us[row]))

    shift_us = data.summer_shift_us
    if description["clock_shifts_us"] and not options.tz:
        starts_us, levels_us = np.array(description["clock_shifts_us"], np.int64).T
        shift_us = np.append(levels_us, 0)[np.searchsorted(starts_us, data.time_us, "right") - 1]
    return replace(
        data,
        columns={name: stored.get(name, column) for name, column in data.columns.items()},
        format=str(description["instrument"]),
        copies={name: own for name, own in description["copies"].items() if {name, own} <= set(data.columns)},
        events=tuple(Event(moved(event["time_us"]), str(event["text"])) for event in description["events"]),
        doubled_us=tuple((moved(start), moved(end)) for start, end in description["doubled_us"]),
        summer_shift_us=shift_us,
        schedule_sha256=description["schedule_sha256"],
        scene=Scene.from_json(description["scene"]) if description.get("scene") else None,
    )


def _row_groups(data: Dataset) -> Iterator[tuple[slice, list[list[FloatArray]]]]:
    """Rows, and for each column the pieces that hold them."""
    start = 0
    chunks = []
    if not data.columns:
        yield slice(0, data.n_rows), []
    for rows, chunk in data.chunks(list(data.columns)):
        chunks.append(chunk)
        # A few rows at the end join the last group.
        if rows.stop == data.n_rows or min(rows.stop - start, data.n_rows - rows.stop) >= batch_rows(
            len(chunk)
        ):
            yield slice(start, rows.stop), [list(pieces) for pieces in zip(*chunks, strict=True)]
            start, chunks = rows.stop, []


def _writer(path: Path, first: pa.Table) -> pq.ParquetWriter:
    """Dictionaries and compression cost most of the time, so only columns that repeat values get them."""
    repeating = []
    for name, column in zip(first.column_names[1:], first.columns[1:], strict=True):
        sample = np.sort(to_floats(column[:_SAMPLED_ROWS])) if column.type == pa.float64() else np.zeros(0)
        if 8 * np.count_nonzero(sample[1:] > sample[:-1]) <= len(sample):
            repeating.append(name)
    return pq.ParquetWriter(
        path,
        first.schema,
        use_dictionary=repeating,
        compression=dict.fromkeys(repeating, "snappy") or "none",
        write_statistics=["time"],
        write_batch_size=BATCH_ROWS,
    )
