"""Commands that calibrate a rig."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plantrc.cli.options import (
    DURATION,
    EXISTING_FILE,
    EXISTING_PATH,
    columns_option,
    json_option,
    notify,
    port_option,
    print_json,
)
from plantrc.durations import format_duration, parse_duration_ms
from plantrc.errors import PlantrcError

if TYPE_CHECKING:
    from plantrc.calibrating.points import Calibrated, Point
    from plantrc.rig.model import Rig

_Pairs = tuple[tuple[float, float], ...]

_rig_option = click.option(
    "--rig", type=EXISTING_FILE, default="rig.toml", show_default=True, help="The rig file."
)
_point_option = click.option(
    "--point",
    "pairs",
    type=(float, float),
    multiple=True,
    metavar="COUNTS VALUE",
    help="A point that is known already. With these, no board is needed.",
)


@click.group()
def calibrate() -> None:
    """Calibrate clips and outputs, or convert a run anew."""


@calibrate.command()
@click.argument("channel")
@_rig_option
@port_option
@_point_option
@json_option
def clip(channel: str, rig: Path, port: str | None, pairs: _Pairs, as_json: bool) -> None:
    """Calibrate a clip with shims of known thickness, or any channel with known values."""
    from plantrc.calibrating.points import Point, calibrate_channel
    from plantrc.rig.loading import load_rig

    points = [Point(*pair) for pair in pairs] or list(_shim_points(load_rig(rig), channel, port))
    _show(calibrate_channel(rig, channel, points), rig, as_json)


@calibrate.command()
@click.argument("name", metavar="OUTPUT")
@_rig_option
@port_option
@click.option(
    "--at", type=float, multiple=True, metavar="SETPOINT", help="Left out, three across the limits."
)
@click.option("--measure", is_flag=True, help="Read the output's `measured_by` channel, instead of asking.")
@click.option("--settling", type=DURATION, help="The wait before measuring. Left out, the rig's.")
@_point_option
@json_option
def output(
    name: str,
    rig: Path,
    port: str | None,
    at: tuple[float, ...],
    measure: bool,
    settling: str | None,
    pairs: _Pairs,
    as_json: bool,
) -> None:
    """Calibrate an output against what the chamber makes of it."""
    from plantrc.calibrating.points import Point, calibrate_output
    from plantrc.rig.loading import load_rig

    points = [Point(*pair) for pair in pairs]
    points = points or list(_chamber_points(load_rig(rig), name, port, at, measure, settling))
    _show(calibrate_output(rig, name, points), rig, as_json)


@calibrate.command()
@click.argument("run", type=EXISTING_PATH)
@_rig_option
@columns_option("--channel", "channels", "The clips. Left out, the state.")
@click.option("--thermometer", metavar="COL", help="Left out, the auxiliary one with each clip's number.")
@click.option(
    "--reference", default=20.0, show_default=True, help="The °C at which the clips were calibrated."
)
@json_option
def compensation(
    run: Path, rig: Path, channels: tuple[str, ...], thermometer: str | None, reference: float, as_json: bool
) -> None:
    """Fit the clips' temperature compensation on a run in which they held shims."""
    from plantrc.calibrating.compensation import fit_compensation

    fits = fit_compensation(run, rig, channels=channels, thermometer=thermometer, reference_c=reference)
    if as_json:
        print_json({"compensations": [asdict(fit) for fit in fits]})
        return
    for fit in fits:
        click.echo(
            f"{fit.channel}: {fit.per_kelvin:+.3f} {fit.unit}/K of {fit.thermometer}; "
            f"scatter {fit.before:.2f} -> {fit.after:.2f} {fit.unit}"
        )
    _say_written(rig)


@calibrate.command("apply")
@click.argument("run", type=EXISTING_PATH)
@_rig_option
@json_option
def stored_run(run: Path, rig: Path, as_json: bool) -> None:
    """Convert a stored run's raw counts anew, with the rig's present calibrations."""
    from plantrc.calibrating.stored_runs import apply_calibration

    done = apply_calibration(run, rig)
    if done.outputs:
        notify(f"The setpoints of {', '.join(done.outputs)} stay as they were asked for at the time.")
    if as_json:
        print_json(asdict(done))
    elif done.channels:
        click.echo(f"Converted {done.rows:,} rows of {run} anew: {', '.join(done.channels)}.")
    else:
        click.echo(f"The channels of {run} already have the calibrations of {rig}.")


def _shim_points(rig: "Rig", channel: str, port: str | None) -> Iterator["Point"]:
    from plantrc.board.client import connect
    from plantrc.calibrating.measuring import measure_point, refuse_unless_ready

    with connect(port) as board:
        refuse_unless_ready(board, rig, "channels", channel)
        notify(f"Put a shim in {channel}, let it settle, and type its thickness. Use two or more shims.")
        while (value := _ask(f"Value in {rig.channels[channel].unit} (empty to finish)")) is not None:
            try:
                point = measure_point(board, channel, value)
            except PlantrcError as error:
                notify(f"  Not kept: {error}")
                continue
            notify(f"  {point.counts:.1f} ± {point.noise_counts:.1f} counts for {value:g}")
            yield point


def _chamber_points(
    rig: "Rig", name: str, port: str | None, at: tuple[float, ...], measure: bool, settling: str | None
) -> Iterator["Point"]:
    from plantrc.board.client import connect
    from plantrc.calibrating import measuring
    from plantrc.cli.progress_bar import progress_bar

    with connect(port) as board, measuring.driving(board, rig, name, notify) as driver:
        settings = rig.outputs[name]
        settling_ms = parse_duration_ms(settling) if settling else measuring.settling_ms(rig, name)
        setpoints = at or measuring.default_setpoints(board.rig, name)
        driver.check(rig, setpoints, settling_ms if measure else None)
        for setpoint in setpoints:
            notify(f"Setting {name} to {setpoint:g} {settings.unit}.")
            driver.go_to(setpoint)
            if measure:
                with progress_bar(f"Settling for {format_duration(settling_ms)}") as progress:
                    measuring.wait(board, settling_ms, progress)
                value: float | None = driver.measure(rig)
            else:
                unit = measuring.measured_unit(rig, name)
                value = _ask(f"Once the chamber has settled, what it has, in {unit} (empty to skip)")
            if value is not None:
                point = driver.point(value)
                notify(f"  {point.counts:g} counts for {value:g}")
                yield point


def _ask(question: str) -> float | None:
    from plantrc.schedule.csv_format import parse_number

    def ask() -> str:
        """Unlike click's prompt, this keeps the points when a script's input ends."""
        click.echo(f"{question}: ", nl=False, err=True)
        return sys.stdin.readline().strip()

    while answer := ask():
        try:
            return parse_number("value", answer)
        except PlantrcError as error:
            notify(f"  {error}")
    return None


def _show(result: "Calibrated", rig: Path, as_json: bool) -> None:
    for notice in result.notices:
        notify(notice)
    if as_json:
        print_json(asdict(result))
        return
    bend = f", at most {result.off_line:.2g} {result.unit} off a straight line" * (len(result.points) > 2)
    click.echo(
        f"{result.name}: {len(result.points)} points, {result.per_count:.4g} {result.unit} a count{bend}"
    )
    _say_written(rig)


def _say_written(rig: Path) -> None:
    click.echo(f"Wrote {rig}. Give it to the board: plantrc flash --rig {rig}")


COMMANDS: list[click.Command] = [calibrate]
