"""Commands that need no hardware."""

from pathlib import Path
from typing import Any

import click

from plantrc.cli.command import Option, argument, command
from plantrc.cli.options import output_option, rig_option, seed_option
from plantrc.cli.outcome import Outcome, command_line, say
from plantrc.cli.outputs import check_outputs
from plantrc.cli.progress import counting
from plantrc.cli.signals import stop_on_signal
from plantrc.cli.values import DATA, DURATION, NEW_FOLDER, NUMBER, Count, Number, Text
from plantrc.errors import PlantrcError


@command(
    "demo",
    output_option(NEW_FOLDER, "--out", left_out="plantrc-demo"),
    seed_option(default=1),
    doing="Running the demo",
)
def demo(output: Path | None, seed: int) -> Outcome:
    """Run a simulated experiment and its control, and score them."""
    from plantrc.demonstration import REPORT_NAME, run_demo, unused_folder
    from plantrc.report.study_terminal import print_summary

    folder, show = output or unused_folder(), counting("Simulating 8 days, with and without the plant")
    check_outputs([folder], True)
    evaluation = run_demo(folder, seed=seed, on_progress=lambda run: show(run.samples, run.wanted_samples))
    written = {
        folder / "plant": "a run with the clips on a plant",
        folder / "control": "a run with the clips empty",
        folder / REPORT_NAME: "the findings and plots; open it in a browser",
    }
    return Outcome(evaluation, lambda: print_summary(evaluation), written=written)


def _parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 0xFFFF:
        raise PlantrcError("write it like 127.0.0.1:7070")
    return host, int(port)


@command(
    "sim",
    Option("--dir", "folder", type=NEW_FOLDER, required=True, help="The board's flash."),
    Option("--speed", type=NUMBER, default=1, help="How many times as fast as real time."),
    Option(
        "--control", is_flag=True, help="Take the clips off the plant; its gas exchange is still measured."
    ),
    Option(
        "--listen",
        type=Text("127.0.0.1:PORT", _parse_address),
        help="Where to wait for commands.",
        left_out="a free port",
    ),
    sections={
        "The board and its plant": (
            rig_option(left_out="the reference rig"),
            seed_option(left_out="1"),
            Option("--no-card", is_flag=True, help="Leave the SD card's socket empty."),
            Option(
                "--crystal-ppm",
                type=Number(-1000, 1000),
                help="How fast the board's crystal runs.",
                left_out="0",
            ),
        )
    },
    endless=True,
)
def sim(
    folder: Path,
    speed: float,
    control: bool,
    listen: tuple[str, int] | None,
    rig: Path | None,
    no_card: bool,
    **options: Any,
) -> None:
    """Run a virtual board that other commands can reach.

    The first line of output is its PORT. Killing it is a power cut, and starting it again restores power.
    A DIR keeps the rig, seed and clips that it was made with.
    """
    from plantrc.rig.loading import checked_rig_text
    from plantrc.sim.serving import check_speed, serve
    from plantrc.sim.virtual_board import VirtualBoard

    def announce(port: str) -> None:
        click.echo(port)
        say(f"SIMULATED {board.simulation} at {speed:g} times real time. Ctrl-C cuts its power.")

    check_speed(speed)
    options |= {"rig_text": checked_rig_text(rig) if rig else None, "control": control or None}
    with stop_on_signal() as stop, VirtualBoard(folder, card=not no_card, **options) as board:
        serve(board, speed=speed, listen=listen, on_ready=announce, stop=stop)


@command(
    "sim-camera",
    argument("run", DATA, metavar="RUN"),
    output_option(NEW_FOLDER, required=True),
    Option("--period", type=DURATION, default="10m", help="The time between frames."),
    Option("--size", type=Count(), default=32, help="The side of a frame, in pixels."),
    Option("--bands", type=Count(), default=25, help="How many bands, from 450 to 980 nm."),
    seed_option(default=1),
    doing="Simulating",
)
def sim_camera(run: Path, output: Path, **options: Any) -> Outcome:
    """Write simulated hyperspectral cubes of a run's plant."""
    from plantrc.sim.camera import simulate_camera

    check_outputs([output], True, run)
    n_frames = simulate_camera(run, output, on_progress=counting("Writing frames"), **options)
    return Outcome(
        {"frames": n_frames, "simulated": True},
        written={output: f"{n_frames:,} SIMULATED frames, with dark and white references"},
        next_step=command_line("import", output, "--into", run),
    )
