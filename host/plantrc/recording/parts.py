"""`RUN/samples`: Parquet parts that are whole, and free of duplicates, at every instant.

New rows go into the last part, which is replaced atomically by a longer version of itself until it is full.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from plantrc.errors import PlantrcError
from plantrc.files import atomic_write

# Rewriting a part must stay cheap, and a week at 1 s should be under a hundred files.
_FULL_ROWS = 8192
_COUNTING_COLUMNS = ("time", "seq", "board_time_ms")


class SampleParts:
    def __init__(self, folder: Path, empty: pa.Table) -> None:
        self._folder = folder
        parts = sorted(folder.glob("part-*.parquet"))
        if not parts:
            self._write(self._path_for(0), empty)  # so that a reader finds the columns before the first row
            return
        self._last_path = parts[-1]
        try:
            with pq.ParquetFile(self._last_path) as file:
                self._last = file.read().cast(empty.schema)
        except (pa.ArrowException, ValueError) as error:
            raise PlantrcError(f"{self._last_path} is damaged: {error}") from error
        for scratch in folder.glob(".part-*.tmp"):
            scratch.unlink()

    @property
    def next_seq(self) -> int:
        return int(self._last["seq"][-1].as_py()) + 1 if len(self._last) else 0

    def append(self, rows: pa.Table) -> None:
        if len(self._last) < _FULL_ROWS:
            self._write(self._last_path, pa.concat_tables([self._last, rows]))
        else:
            self._write(self._path_for(rows["seq"][0].as_py()), rows)

    def _path_for(self, first_seq: int) -> Path:
        return self._folder / f"part-{first_seq:012d}.parquet"

    def _write(self, path: Path, table: pa.Table) -> None:
        with atomic_write(path) as scratch:
            pq.write_table(
                table,
                scratch,
                compression="zstd",
                use_dictionary=[name for name in table.column_names if name not in _COUNTING_COLUMNS],
                column_encoding=dict.fromkeys(_COUNTING_COLUMNS, "DELTA_BINARY_PACKED"),
            )
        self._last_path, self._last = path, table
