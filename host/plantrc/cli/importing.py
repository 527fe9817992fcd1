"""The command that brings in other instruments' files."""

from pathlib import Path
from typing import Any

import click

from plantrc.cli import suggestions
from plantrc.cli.command import Option, argument, command
from plantrc.cli.cube_options import CUBES, load_any_cubes
from plantrc.cli.options import (
    INTO,
    MAX_GAP,
    OVERWRITE,
    input_option,
    name_option,
    output_option,
    state_option,
    target_option,
)
from plantrc.cli.outcome import Outcome
from plantrc.cli.outputs import check_outputs
from plantrc.cli.reading_options import READING_SECTION
from plantrc.cli.values import DURATION, FILE_OR_FOLDER, NEW_PARQUET, Text

_JOINING = (
    Option("--step", type=DURATION, help="With -o: a regular grid.", left_out="the first file's times"),
    Option("--offset", type=Text("±DURATION"), help="Add this, such as -90s, to the joined files' clocks."),
    Option(
        "--sync",
        type=Text("COL[=COL]", suggest=suggestions.columns),
        help="Find that offset from a signal that both sides have, such as par.",
    ),
    MAX_GAP,
)


@command(
    "import",
    argument("files", FILE_OR_FOLDER, nargs=-1, required=True),
    output_option(NEW_PARQUET),
    INTO,
    name_option(left_out="the file's name"),
    OVERWRITE,
    sections={
        **READING_SECTION,
        "Joining files": _JOINING,
        "Marking roles, so that later commands need no options": (
            state_option(),
            input_option(),
            target_option(),
        ),
        "A folder of cubes": CUBES,
    },
    doing="Importing",
)
def import_command(
    files: tuple[Path, ...],
    output: Path | None,
    run: Path | None,
    step: str | None,
    name: str | None,
    **options: Any,
) -> Outcome:
    """Put instruments' files on one clock, in a table or a run.

    FILE is a log from an LI-6400, LI-6800, Campbell, HOBO or ZL6, or any CSV, TSV, workbook or Parquet
    table with times, or a folder of ENVI cubes or TIFFs. Files are joined on the times of the cubes, of the
    first, or of the run. Give either -o or --into.
    """
    if (output is None) == (run is None):
        raise click.UsageError("give either -o OUT.parquet or --into RUN")
    if (run and step) or (output and name):
        raise click.UsageError("--step goes with -o, and --name with --into")
    check_outputs([output], options["overwrite"], *files)
    from plantrc.cli.import_text import describe_import, describe_table
    from plantrc.importers.importing import import_files, import_into_run

    sources = load_any_cubes(files, options)
    result = (
        import_into_run(sources, run, name=name, **options)
        if run
        else import_files(sources, output, step=step, **options)
    )
    written = dict.fromkeys(
        result.written, describe_table(result) if len(result.written) == 1 else "an import"
    )
    document = result.to_json() | {"simulated": result.data.simulated}
    return Outcome(document, describe_import(result), result.notices, written)
