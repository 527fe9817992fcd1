"""Changing the values of a stored run, as a recalibration does."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from plantrc.errors import PlantrcError
from plantrc.files import lock_folder, write_text
from plantrc.recording.parts import merge_tail
from plantrc.rig.loading import RIG_FILE_NAME
from plantrc.run.manifest import Manifest
from plantrc.run.parts import list_parts, read_part, write_part


def rewrite_samples(run: Path, transform: Callable[[pa.Table], pa.Table], rig_text: str | None = None) -> int:
    """Replace each part, atomically, by `transform` of it. Returns the number of rows.

    `rig_text` then replaces the run's rig, with which a recorder that continues the run converts counts.
    An interrupted rewrite is completed by repeating it, so `transform` should work from the raw counts.
    """
    Manifest.load(run)
    with lock_folder(run, f"plantrc record is writing to {run}; end it with Ctrl-C first"):
        merge_tail(run)
        row_count = 0
        for path in list_parts(run):
            table = read_part(path)
            changed = transform(table)
            if changed.column_names != table.column_names or not changed["seq"].equals(table["seq"]):
                raise PlantrcError(f"a rewrite must keep the rows and columns of {path}")
            write_part(path, changed.cast(table.schema))
            row_count += len(table)
        if rig_text is not None:
            write_text(run / RIG_FILE_NAME, rig_text)
        return row_count
