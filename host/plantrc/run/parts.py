"""Reading and writing one Parquet file of `RUN/samples`."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from plantrc.errors import PlantrcError
from plantrc.files import atomic_write
from plantrc.run.manifest import SAMPLES_NAME


def list_parts(run: Path) -> list[Path]:
    return sorted((run / SAMPLES_NAME).glob("part-*.parquet"))


def part_path(run: Path, first_seq: int) -> Path:
    return run / SAMPLES_NAME / f"part-{first_seq:012d}.parquet"


def read_part(path: Path, columns: list[str] | None = None) -> pa.Table:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            if lacking := set(columns or ()) - set(file.schema_arrow.names):
                raise ValueError(f"it lacks the columns {', '.join(sorted(lacking))}")
            return file.read(columns, use_threads=False)
    except (pa.ArrowException, ValueError, OSError) as error:
        raise PlantrcError(f"{path} is damaged: {error}") from error


def write_part(path: Path, table: pa.Table) -> None:
    counting = ["time", "seq", "board_time_ms"]
    # polars refuses a folder that holds any other file, even a hidden one.
    with atomic_write(path, path.parents[1] if path.parent.name == SAMPLES_NAME else None) as scratch:
        pq.write_table(
            table,
            scratch,
            compression="zstd",
            use_dictionary=[name for name in table.column_names if name not in counting],
            column_encoding=dict.fromkeys(counting, "DELTA_BINARY_PACKED"),
            write_statistics=counting,
            write_page_checksum=True,
        )
