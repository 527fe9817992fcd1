"""The command that writes the files of a new experiment."""

from pathlib import Path

import click

from plantrc.cli.options import FOLDER, overwrite_option


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--board", default="pico", show_default=True, help="Whose pins to use: pico or esp32.")
@click.option(
    "--preset", "plant", default="strawberry", show_default=True, help="Whose limits: strawberry or tomato."
)
@overwrite_option
def init(folder: Path, board: str, plant: str, overwrite: bool) -> None:
    """Write the reference experiment: a rig and an 8-day schedule."""
    from plantrc import scaffold

    rig_path, schedule_path = scaffold.init(folder, board=board, plant=plant, overwrite=overwrite)
    click.echo(f"Wrote {rig_path} and {schedule_path}.")
    click.echo(f"Try it on a virtual board: plantrc upload {schedule_path} --port sim --start")


COMMANDS: list[click.Command] = [init]
