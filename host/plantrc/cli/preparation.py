"""Commands that set up a new experiment: its files, and its board."""

from pathlib import Path
from typing import Any

import click

from plantrc.cli.command import Option, argument, command
from plantrc.cli.options import OVERWRITE, PORT, REPLACE, rig_option
from plantrc.cli.outcome import Outcome, command_line, notify
from plantrc.cli.outputs import check_outputs
from plantrc.cli.progress import counting
from plantrc.cli.values import FILE, NEW_FOLDER


@command(
    "init",
    argument("folder", NEW_FOLDER),
    Option("--board", type=click.Choice(["pico", "esp32"]), default="pico", help="Whose pins to use."),
    Option(
        "--preset",
        type=click.Choice(["strawberry", "tomato"]),
        default="strawberry",
        help="The plant whose limits of temperature and humidity apply.",
    ),
    OVERWRITE,
)
def init(folder: Path, **options: Any) -> Outcome:
    """Write the reference experiment: a rig and an 8-day schedule."""
    from plantrc import scaffold

    check_outputs([folder], True)
    rig, schedule = scaffold.init(folder, **options)
    return Outcome(
        {},
        written={rig: "the sensors, outputs and limits", schedule: "8 days of random light and climate"},
        next_step=command_line("upload", schedule, "--start", port="sim"),
    )


@command(
    "flash",
    rig_option(required=True),
    PORT,
    REPLACE,
    Option("--discard", is_flag=True, help="Give up the board's unrecorded samples."),
    sections={
        "A Pico without MicroPython": (
            Option("--uf2", type=FILE, help="A MicroPython image to install first."),
            Option("--drive", type=NEW_FOLDER, help="Where it is mounted in BOOTSEL mode.", left_out="found"),
        )
    },
    doing="Flashing",
)
def flash(rig: Path, port: str | None, **options: Any) -> Outcome:
    """Put the firmware and a rig on a board.

    If it is interrupted, run it again.
    """
    from dataclasses import asdict

    from plantrc.flashing.flash import flash as flash_board

    done = flash_board(rig, port, notify=notify, on_progress=counting("Copying"), **options)
    base = f"on MicroPython {done.micropython}" if done.micropython else "(SIMULATED)"
    return Outcome(
        asdict(done) | {"simulated": not done.micropython},
        f"Board {done.board_id} at {done.port} runs firmware {done.firmware} {base}.\n"
        f"It has the rig {done.rig}; {done.changed_files} files changed, "
        f"and {done.free_bytes // 1024:,} KiB are free.",
        notices=done.faults,
        next_step=None
        if done.has_schedule
        else command_line("upload", rig.with_name("schedule.csv"), "--start", port=port),
    )
