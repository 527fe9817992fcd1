"""Commands that write the files of a new experiment."""

from pathlib import Path

import click

from plantrc.cli.options import DURATION, EXISTING_FILE, FOLDER, NEW_FILE, notify, overwrite_option

_Ranges = tuple[tuple[str, float, float], ...]


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@overwrite_option
def init(folder: Path, overwrite: bool) -> None:
    """Write the reference experiment: a rig and an 8-day schedule."""
    from plantrc import scaffold

    rig_path, schedule_path = scaffold.init(folder, overwrite=overwrite)
    click.echo(f"Wrote {rig_path} and {schedule_path}.")
    click.echo(f"Try it on a virtual board: plantrc upload {schedule_path} --port sim --start")


@click.group()
def schedule() -> None:
    """Make a schedule."""


@schedule.command()
@click.option("-o", "--output", type=NEW_FILE, help="The CSV file to write. Left out, it is printed.")
@click.option("--rig", type=EXISTING_FILE, help="Left out, rig.toml beside the output, or the reference rig.")
@click.option("--duration", type=DURATION, default="8d", show_default=True, help="Counted from midnight.")
@click.option("--seed", type=int, default=1, show_default=True, help="The same seed gives the same schedule.")
@click.option(
    "--hold",
    type=DURATION,
    nargs=2,
    default=("5m", "45m"),
    metavar="MIN MAX",
    help="How long a value is held.  [default: 5m 45m]",
)
@click.option(
    "--day", type=(str, float, float), multiple=True, metavar="OUTPUT MIN MAX", help="A range by day."
)
@click.option(
    "--night", type=(str, float, float), multiple=True, metavar="OUTPUT MIN MAX", help="A range by night."
)
@overwrite_option
def random(
    output: Path | None,
    rig: Path | None,
    duration: str,
    seed: int,
    hold: tuple[str, str],
    day: _Ranges,
    night: _Ranges,
    overwrite: bool,
) -> None:
    """Random holds inside the rig's day and night, within its limits."""
    from plantrc.files import refuse_to_overwrite, write_text
    from plantrc.rig.loading import RIG_FILE_NAME, load_rig
    from plantrc.schedule.csv_format import format_schedule
    from plantrc.schedule.generators import random_schedule

    if output:
        refuse_to_overwrite(output, overwrite)
    nearby = output.with_name(RIG_FILE_NAME) if output else Path(RIG_FILE_NAME)
    rig = rig or (nearby if nearby.is_file() else None)
    made = random_schedule(
        load_rig(rig),
        duration=duration,
        seed=seed,
        hold=hold,
        day={name: (low, high) for name, low, high in day},
        night={name: (low, high) for name, low, high in night},
    )
    if output:
        write_text(output, format_schedule(made))
        notify(f"Wrote {output}: {len(made.rows):,} rows over {duration}, for {rig or 'the reference rig'}.")
    else:
        click.echo(format_schedule(made), nl=False)


COMMANDS: list[click.Command] = [init, schedule]
