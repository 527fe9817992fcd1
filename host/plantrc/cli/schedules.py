"""Commands that make schedules and show them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.command import Command, Group, Option, argument, command
from plantrc.cli.options import OVERWRITE, SCHEDULES_RIG, output_option, seed_option
from plantrc.cli.outcome import Outcome
from plantrc.cli.outputs import check_outputs
from plantrc.cli.reading_options import ENCODING
from plantrc.cli.values import DURATION, FILE, NUMBER, Count, NewFile, Text

if TYPE_CHECKING:
    from plantrc.schedule.model import Schedule


def _by_output_option(flag: str, numbers: str, help: str, left_out: str) -> Option:
    def as_mapping(context: click.Context, option: click.Parameter, given: Any) -> dict[str, Any]:
        return {name: tuple(values) if len(values) > 1 else values[0] for name, *values in given}

    return Option(
        flag,
        type=(str, *[NUMBER] * len(numbers.split())),
        multiple=True,
        metavar=f"OUTPUT {numbers}",
        callback=as_mapping,
        help=help,
        left_out=left_out,
    )


def _bounds_option(flag: str, shortest: str, longest: str, help: str) -> Option:
    return Option(flag, type=DURATION, nargs=2, default=(shortest, longest), metavar="MIN MAX", help=help)


def _vary_option(left_out: str) -> Option:
    text = "An output to vary; the rest follow the holding programme."
    return Option("--vary", type=Text("OUTPUT"), multiple=True, help=text, left_out=left_out)


_RIGS = "the rig's"
_SEED = seed_option(default=1)
_HOLD = _bounds_option("--hold", "5m", "45m", "How long a value is held.")
_RANGES = (
    _by_output_option("--day", "MIN MAX", "An output's range by day.", _RIGS),
    _by_output_option("--night", "MIN MAX", "An output's range by night.", _RIGS),
    _vary_option("all"),
    _SEED,
)
_FILE_OPTIONS = (
    output_option(NewFile("FILE.csv", "CSV", ".csv", ".txt"), left_out="it is printed"),
    Option("--duration", type=DURATION, default="8d", help="Its length, counted from midnight."),
    SCHEDULES_RIG,
    OVERWRITE,
)


def _generator(name: str, *shape: Option) -> Callable[[Callable[..., Outcome]], Command]:
    return command(name, *_FILE_OPTIONS, sections={"Its shape": shape}, doing="Drawing up the schedule")


@_generator("random", _HOLD, *_RANGES)
def random(**options: Any) -> Outcome:
    """Random holds by day and night, uncorrelated between outputs."""
    from plantrc.schedule.generators import random_schedule

    return _write(random_schedule, **options)


@_generator(
    "diurnal",
    Option("--dawn", type=Text("HH:MM"), help="When the day begins.", left_out=_RIGS),
    Option("--dusk", type=Text("HH:MM"), help="When the day ends.", left_out=_RIGS),
    Option("--twilight", type=DURATION, default="1h", help="The ramps after dawn and before dusk."),
    Option("--abrupt", is_flag=True, help="Steps instead of those ramps."),
    _by_output_option("--day", "VALUE", "An output's value by day.", _RIGS),
    _by_output_option("--night", "VALUE", "An output's value by night.", _RIGS),
)
def diurnal(twilight: str, abrupt: bool, **options: Any) -> Outcome:
    """The same day and night, over and over."""
    from plantrc.schedule.shapes import diurnal_schedule

    return _write(diurnal_schedule, twilight=None if abrupt else twilight, **options)


@_generator(
    "uniform", Option("--step", type=DURATION, default="10m", help="How long a value is held."), *_RANGES
)
def uniform(**options: Any) -> Outcome:
    """Independent uniform steps, for measuring capacity."""
    from plantrc.schedule.generators import uniform_schedule

    return _write(uniform_schedule, **options)


@_generator(
    "multisine",
    _bounds_option("--periods", "20m", "8h", "The periods of the sines."),
    Option("--tones", type=Count(1, 100), default=6, help="How many sines each output has."),
    *_RANGES,
)
def multisine(**options: Any) -> Outcome:
    """Sums of sines, for measuring the response by frequency."""
    from plantrc.schedule.shapes import multisine_schedule

    return _write(multisine_schedule, **options)


@_generator(
    "repeat",
    Option("--length", type=DURATION, default="3h", help="The length of the sequence."),
    _bounds_option("--gap", "1h", "3h", "The random history before each playing."),
    _HOLD,
    *_RANGES,
)
def repeat(**options: Any) -> Outcome:
    """One sequence after many histories, for seeing memory fade."""
    from plantrc.schedule.generators import repeat_schedule

    return _write(repeat_schedule, **options)


@_generator(
    "impulse",
    Option("--width", type=DURATION, default="10m", help="The length of a pulse."),
    _bounds_option("--gap", "2h", "4h", "The rest before each pulse."),
    _by_output_option("--level", "VALUE", "Pulse this output to this value.", ""),
    _vary_option("the lights"),
    _SEED,
)
def impulse(**options: Any) -> Outcome:
    """Short pulses on the holding programme, for seeing memory fade."""
    from plantrc.schedule.shapes import impulse_schedule

    return _write(impulse_schedule, **options)


def _write(
    generate: Callable[..., "Schedule"],
    output: Path | None,
    rig: Path | None,
    overwrite: bool,
    **options: Any,
) -> Outcome:
    from plantrc.files import write_text
    from plantrc.rig.loading import load_rig, rig_beside
    from plantrc.schedule.csv_format import format_schedule

    rig = rig or rig_beside(output or Path("schedule.csv"))
    check_outputs([output], overwrite, rig)
    made = generate(load_rig(rig), **options)
    text, result = format_schedule(made), {"rows": len(made.rows), "rig": rig}
    if not output:
        return Outcome(result | {"csv": text}, text.removesuffix("\n"))
    write_text(output, text)
    content = f"{len(made.rows):,} rows over {options['duration']}, for {rig or 'the reference rig'}"
    return Outcome(result, written={output: content})


@command(
    "show",
    argument("file", FILE),
    output_option(NewFile("FILE.png", "a picture", ".png", ".svg", ".pdf")),
    SCHEDULES_RIG,
    ENCODING,
    OVERWRITE,
    doing="Playing the schedule",
)
def show(file: Path, output: Path | None, rig: Path | None, encoding: str, overwrite: bool) -> Outcome:
    """Check a schedule, and show its ranges, light and correlations.

    With -o it is also drawn, as .png, .svg or .pdf.
    """
    from plantrc.rig.loading import load_rig, rig_beside
    from plantrc.schedule.csv_format import read_schedule
    from plantrc.schedule.summary import Profile
    from plantrc.schedule.terminal import print_profile

    rig = rig or rig_beside(file)
    check_outputs([output], overwrite, file, rig)
    profile = Profile(read_schedule(file, encoding=encoding), load_rig(rig))
    if output:
        from plantrc.schedule.figure import plot_schedule

        plot_schedule(profile.schedule, profile.rig, output, overwrite=overwrite)
    return Outcome(profile.summary(), lambda: print_profile(profile), written={output: "a picture of it"})


schedule = Group(
    "schedule",
    "Make a schedule, or check and show one.",
    {"Make one": [random, diurnal, uniform, multisine, repeat, impulse], "Look at one": [show]},
)
