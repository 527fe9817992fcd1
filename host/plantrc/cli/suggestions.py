"""What the shell may complete a value to. Nothing here opens a port or reads a row."""

from collections.abc import Iterator
from pathlib import Path

import click

# The study's own list would take NumPy to import; a test holds the two together.
TASK_KINDS = ("targets", "inputs", "delay", "polynomial", "narma", "properties", "sweeps")


def ports(context: click.Context, typed: str) -> list[str]:
    from plantrc.board.ports import SIM_PORT, usb_ports

    return [*(port.device for port in usb_ports()), SIM_PORT]


def zones(context: click.Context, typed: str) -> list[str]:
    from zoneinfo import available_timezones

    return sorted(available_timezones())


def tasks(context: click.Context, typed: str) -> list[str]:
    *chosen, _ = typed.split(",")
    return [",".join([*chosen, kind]) for kind in TASK_KINDS if kind not in chosen]


def splits(context: click.Context, typed: str) -> list[str]:
    if typed.startswith("c") and (names := list(columns(context, typed))):
        return [f"column:{name}" for name in names]
    return ["days", "last:0.25", "column:"]


def columns(context: click.Context, typed: str) -> Iterator[str]:
    """Those of the runs and Parquet files on the command line."""
    from plantrc.run.imports import list_imports
    from plantrc.run.manifest import MANIFEST_NAME, Manifest

    # While an option lacks its value, click leaves the arguments unparsed.
    words = [*context.args]
    for value in context.params.values():
        words += value if isinstance(value, tuple) else [value]
    for path in (Path(word).expanduser() for word in words if isinstance(word, str | Path)):
        if (path / MANIFEST_NAME).is_file():
            yield from (name for name, column in Manifest.load(path).columns.items() if column.role != "raw")
            for table in list_imports(path):
                yield from _parquet_columns(table)
        elif path.suffix.lower() == ".parquet" and path.is_file():
            yield from _parquet_columns(path)


def _parquet_columns(path: Path) -> list[str]:
    import pyarrow.parquet as pq

    return list(pq.read_schema(path).names)
