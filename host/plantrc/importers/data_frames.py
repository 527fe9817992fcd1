"""A pandas DataFrame or an Arrow table as a raw table."""

from typing import TYPE_CHECKING

import pyarrow as pa

from plantrc.errors import PlantrcError
from plantrc.importers.raw_table import RawTable, batches_in_memory
from plantrc.run.manifest import SIMULATED_KEY, SIMULATED_METADATA, is_marked_simulated

if TYPE_CHECKING:
    import pandas as pd


def frame_table(frame: "pd.DataFrame | pa.Table", source: str) -> RawTable:
    table = frame if isinstance(frame, pa.Table) else _from_pandas(frame)
    if not table.num_rows:
        raise PlantrcError(f"{source} has no rows")
    simulated = is_marked_simulated(table.schema.metadata)
    return RawTable(source, table.schema, batches_in_memory(table), simulated=simulated)


def _from_pandas(frame: "pd.DataFrame") -> pa.Table:
    """Column by column: `Table.from_pandas` refuses a whole frame for one mixed or repeated column."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise PlantrcError(
            f"expected a path, a pandas DataFrame or a pyarrow Table, not {type(frame).__name__}"
        )
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    # An unnamed index of numbers only counts the rows, and one kept by `drop=False` is there already.
    index = [
        level.to_series()
        for level in levels
        if level.name not in frame.columns and (level.name is not None or level.dtype.kind not in "iuf")
    ]
    names, arrays = [], []
    for series in index + [series for _, series in frame.items()]:
        names.append("" if series.name is None else str(series.name))
        values = series.dt.to_timestamp() if isinstance(series.dtype, pd.PeriodDtype) else series
        try:
            # A copy, so that later changes to the frame do not reach the dataset.
            arrays.append(pa.array(values.copy(), from_pandas=True))
        except (pa.ArrowException, OverflowError):
            arrays.append(pa.array(values.astype("string"), from_pandas=True))
    return pa.table(
        arrays, names, metadata=SIMULATED_METADATA if frame.attrs.get(SIMULATED_KEY.decode()) else None
    )
