"""Commands that calibrate a rig."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plantrc.cli.command import Group, Option, argument, command
from plantrc.cli.options import PORT, rig_option
from plantrc.cli.outcome import Outcome, command_line
from plantrc.cli.values import COLUMN, DURATION, NUMBER, RUN

if TYPE_CHECKING:
    from plantrc.calibrating.points import Calibrated

_Pairs = tuple[tuple[float, float], ...]

_RIG = rig_option(default="rig.toml")
_POINT = Option(
    "--point",
    "pairs",
    type=(NUMBER, NUMBER),
    multiple=True,
    metavar="RAW VALUE",
    help="A sensor's counts or an output's code, and its known value, so that no board is needed.",
)


@command("clip", argument("channel"), _RIG, PORT, _POINT)
def clip(channel: str, rig: Path, port: str | None, pairs: _Pairs) -> Outcome:
    """Calibrate a clip with shims, or any channel with known values.

    CHANNEL is its name in the rig file. You are asked for the thickness of each shim.
    """
    from plantrc.calibrating.points import Point, calibrate_channel
    from plantrc.cli.calibration_dialogue import shim_points
    from plantrc.rig.loading import load_rig

    points = [Point(*pair) for pair in pairs] or list(shim_points(load_rig(rig), channel, port))
    return _outcome(calibrate_channel(rig, channel, points), rig, port)


@command(
    "output",
    argument("name", metavar="OUTPUT"),
    _RIG,
    PORT,
    Option("--at", type=NUMBER, multiple=True, help="A setpoint to try.", left_out="three across the limits"),
    Option("--measure", is_flag=True, help="Read the output's `measured_by` channel, instead of asking."),
    Option("--settling", type=DURATION, help="The wait before measuring.", left_out="the rig's"),
    _POINT,
)
def output(name: str, rig: Path, port: str | None, pairs: _Pairs, **options: Any) -> Outcome:
    """Calibrate an output against what the chamber makes of it.

    OUTPUT is its name in the rig file.
    """
    from plantrc.calibrating.points import Point, calibrate_output
    from plantrc.cli.calibration_dialogue import chamber_points
    from plantrc.rig.loading import load_rig

    points = [Point(*pair) for pair in pairs] or list(chamber_points(load_rig(rig), name, port, **options))
    return _outcome(calibrate_output(rig, name, points), rig, port)


def _outcome(result: "Calibrated", rig: Path, port: str | None) -> Outcome:
    bend = f", at most {result.off_line:.2g} {result.unit} off a straight line" * (len(result.points) > 2)
    return Outcome(
        result,
        f"{result.name}: {len(result.points)} points, {result.per_count:.4g} {result.unit} a count{bend}",
        notices=result.notices,
        written={rig: f"the calibration of {result.name}"},
        next_step=command_line("flash", "--rig", rig, port=port),
    )


@command(
    "compensation",
    argument("run", RUN),
    _RIG,
    Option("--channel", "channels", type=COLUMN, multiple=True, help="A clip.", left_out="the state"),
    Option(
        "--thermometer",
        type=COLUMN,
        help="The clips' temperature.",
        left_out="the auxiliary channel with each clip's number",
    ),
    Option(
        "--reference",
        "reference_c",
        type=NUMBER,
        default=20,
        help="The °C at which the clips were calibrated.",
    ),
    doing="Fitting",
)
def compensation(run: Path, rig: Path, **options: Any) -> Outcome:
    """Fit the clips' temperature compensation on a run with shims."""
    from plantrc.calibrating.compensation import fit_compensation

    fits = fit_compensation(run, rig, **options)
    return Outcome(
        {"compensations": [asdict(fit) for fit in fits]},
        "\n".join(
            f"{fit.channel}: {fit.per_kelvin:+.3f} {fit.unit}/K of {fit.thermometer}; "
            f"scatter {fit.before:.2f} -> {fit.after:.2f} {fit.unit}"
            for fit in fits
        ),
        written={rig: "the compensation"},
        next_step=command_line("flash", "--rig", rig),
    )


@command("apply", argument("run", RUN), _RIG, doing="Converting")
def apply(run: Path, rig: Path) -> Outcome:
    """Convert a run's raw counts anew, with the rig's calibrations."""
    from plantrc.calibrating.stored_runs import apply_calibration

    done = apply_calibration(run, rig)
    kept = f"The setpoints of {', '.join(done.outputs)} stay as they were asked for at the time."
    notices = [kept] if done.outputs else []
    if not done.channels:
        return Outcome(done, f"The channels of {run} already have the calibrations of {rig}.", notices)
    converted = f"{done.rows:,} rows of {', '.join(done.channels)}, converted anew"
    return Outcome(done, notices=notices, written={run: converted})


calibrate = Group(
    "calibrate",
    "Calibrate clips and outputs, and apply that to a stored run.",
    {"Commands": [clip, output, compensation, apply]},
)
