"""The dialogues in which a user gives the points of a calibration."""

import sys
from collections.abc import Iterator

import click

from plantrc.board.client import connect
from plantrc.board.ports import sim_folder
from plantrc.calibrating import measuring
from plantrc.calibrating.points import Point
from plantrc.cli.outcome import notify, say
from plantrc.cli.progress import counting, working
from plantrc.durations import format_duration, parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.rig.model import Rig
from plantrc.schedule.csv_format import parse_number


def shim_points(rig: Rig, channel: str, port: str | None) -> Iterator[Point]:

    with connect(port) as board:
        measuring.refuse_unless_ready(board, rig, "channels", channel)
        if sim_folder(port):
            notify("No shim can go into a virtual clip, so its readings stay alike; try --point instead.")
        say(f"Put a shim in {channel}, let it settle, and type its thickness. Use two or more shims.")
        while (value := _ask(f"Value in {rig.channels[channel].unit} (empty to finish)")) is not None:
            try:
                point = measuring.measure_point(board, channel, value)
            except PlantrcError as error:
                say(f"  Not kept: {error}")
                continue
            say(f"  {point.counts:.1f} ± {point.noise_counts:.1f} counts for {value:g}")
            yield point


def chamber_points(
    rig: Rig, name: str, port: str | None, at: tuple[float, ...], measure: bool, settling: str | None
) -> Iterator[Point]:

    with connect(port) as board, measuring.driving(board, rig, name, notify) as driver:
        settings = rig.outputs[name]
        settling_ms = parse_duration_ms(settling) if settling else measuring.settling_ms(rig, name)
        setpoints = at or measuring.default_setpoints(board.rig, name)
        driver.check(rig, setpoints, settling_ms if measure else None)
        for setpoint in setpoints:
            say(f"Setting {name} to {setpoint:g} {settings.unit}.")
            driver.go_to(setpoint)
            if measure:
                with working("Settling"):
                    measuring.wait(
                        board, settling_ms, counting(f"Settling for {format_duration(settling_ms)}")
                    )
                value: float | None = driver.measure(rig)
            else:
                unit = measuring.measured_unit(rig, name)
                value = _ask(f"Once the chamber has settled, what it has, in {unit} (empty to skip)")
            if value is not None:
                point = driver.point(value)
                say(f"  {point.counts:g} counts for {value:g}")
                yield point


def _ask(question: str) -> float | None:

    def ask() -> str:
        """Unlike click's prompt, this keeps the points when a script's input ends."""
        click.echo(f"{question}: ", nl=False, err=True)
        return sys.stdin.readline().strip()

    while answer := ask():
        try:
            return parse_number("value", answer)
        except PlantrcError as error:
            say(f"  {error}")
    return None
