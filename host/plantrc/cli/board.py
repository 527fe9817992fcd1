"""Commands that tell a board what to do, and ask how it is doing."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from plantrc.cli.command import Option, argument, command
from plantrc.cli.options import PORT, REPLACE
from plantrc.cli.outcome import Outcome, command_line, notify
from plantrc.cli.progress import working
from plantrc.cli.reading_options import ENCODING
from plantrc.cli.status_text import describe_status
from plantrc.cli.values import FILE

if TYPE_CHECKING:
    from plantrc.board.status import Status

_ASKING = "Waiting for the board"


def _outcome(status: "Status", next_step: str | None = None) -> Outcome:
    return Outcome(status, describe_status(status), next_step=next_step)


@command(
    "upload",
    argument("file", FILE),
    PORT,
    Option("--start", is_flag=True, help="Start an experiment on it."),
    REPLACE,
    ENCODING,
    doing="Uploading",
)
def upload(file: Path, port: str | None, start: bool, replace: bool, encoding: str) -> Outcome:
    """Check a schedule against the board's rig, and store it there."""
    from plantrc import experiment
    from plantrc.schedule.csv_format import read_schedule

    schedule = read_schedule(file, encoding=encoding)
    found = experiment.upload(schedule, port, start=start, replace=replace, notify=notify)
    next_step = command_line(*(("record", "RUN") if start else ("start",)), port=port)
    return Outcome(found, f"Uploaded {file}.\n{describe_status(found)}", next_step=next_step)


@command("start", PORT, REPLACE, doing=_ASKING)
def start(port: str | None, replace: bool) -> Outcome:
    """Start an experiment on the stored schedule.

    The schedule is joined at the present time of day, so the plant's dawn does not move.
    """
    from plantrc import experiment

    found = experiment.start(port, replace=replace, notify=notify)
    return _outcome(found, command_line("record", "RUN", port=port))


@command("stop", PORT, doing=_ASKING)
def stop(port: str | None) -> Outcome:
    """End the experiment; the plant gets the holding programme."""
    from plantrc import experiment

    return _outcome(experiment.stop(port))


@command("status", PORT, doing=_ASKING)
def status(port: str | None) -> Outcome:
    """Show what the board is doing, and its latest readings."""
    from plantrc import experiment

    found = experiment.status(port)
    return Outcome(found, describe_status(found, with_readings=True))


@command("clear-trips", PORT, doing=_ASKING)
def clear_trips(port: str | None) -> Outcome:
    """Hand the outputs back to the schedule after a trip.

    A trip whose cause remains comes back.
    """
    from plantrc import experiment

    return _outcome(experiment.clear_trips(port))


@command("erase-card", PORT, Option("--yes", is_flag=True, help="Don't ask first."))
def erase_card(port: str | None, yes: bool) -> Outcome:
    """Give the board its SD card, erasing the files on it.

    The board never writes to a card that holds anything else until it is told to. A card that is this
    board's already is left as it is.
    """
    from plantrc import experiment

    if not yes:
        click.confirm("Every file on the board's SD card will be lost. Go on?", abort=True, err=True)
    with working(_ASKING):
        return _outcome(experiment.erase_card(port))
