"""A run folder as a dataset."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.importers.arrays import BoolArray, is_numeric, is_text, to_floats
from plantrc.importers.assembly import RowOrder, Scanner
from plantrc.importers.parquet import parquet_table
from plantrc.importers.raw_table import RawTable, count_of, listing
from plantrc.importers.times import typed_times
from plantrc.run.manifest import SAMPLES_NAME, Manifest


def load_run(run: Path) -> Dataset:
    manifest = Manifest.load(run)
    if not (run / SAMPLES_NAME).is_dir():
        raise PlantrcError(f"{run} has no samples yet")
    table = parquet_table(run / SAMPLES_NAME, categories=["time_source"])
    needs = {
        "time": pa.types.is_timestamp,
        "time_source": is_text,
        **dict.fromkeys(["span_ms", *manifest.columns], is_numeric),
    }
    types = dict(zip(table.names, table.schema.types, strict=True))
    if lacking := [name for name, fits in needs.items() if name not in types or not fits(types[name])]:
        raise PlantrcError(f"{run} is damaged: its samples lack the columns {listing(lacking)}")

    times = typed_times(table, table.names.index("time"))
    unknown, coarse = _rows_to_leave_out(table, manifest.sample_period_ms)
    unknown |= ~times.valid
    notices = [
        f"left out {count_of(count, 'row')} {reason}"
        for rows, reason in (
            (unknown, "of unknown time"),
            (coarse & ~unknown, "averaged over more than the sample period"),
        )
        if (count := int(np.count_nonzero(rows)))
    ]
    order = RowOrder(table, times.us, ~(unknown | coarse))
    if not len(order.time_us):
        raise PlantrcError(f"{run} has no rows that can be used: {'; '.join(notices)}")
    return Dataset(
        source=str(run),
        time_us=order.time_us,
        columns=manifest.columns,
        scan=Scanner(table, [table.names.index(name) for name in manifest.columns], order),
        utc_offset_s=manifest.utc_offset_s,
        simulated=manifest.simulated or table.simulated,
        schedule_sha256=manifest.schedule_sha256,
        notices=(*notices, *order.notices),
    )


def _rows_to_leave_out(table: RawTable, sample_period_ms: int) -> tuple[BoolArray, BoolArray]:
    """Where the time is unknown, and where a row averages more than the sample period."""
    unknown, coarse = [], []
    for sources, spans_ms in table.batches([table.names.index("time_source"), table.names.index("span_ms")]):
        codes = [code for code, source in enumerate(sources.dictionary.to_pylist()) if source == "unknown"]
        unknown.append(np.isin(to_floats(sources.indices), codes))
        coarse.append(to_floats(spans_ms) > sample_period_ms)
    return np.concatenate(unknown), np.concatenate(coarse)
