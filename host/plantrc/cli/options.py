"""The options that commands of different jobs share."""

from typing import Any

from plantrc.cli import suggestions
from plantrc.cli.command import Option
from plantrc.cli.values import COLUMN, DURATION, FILE, MODEL, NAME, RUN, Count, NewFile, Place, Text

PORT = Option(
    "--port",
    type=Text("PORT", suggest=suggestions.ports),
    help="A device, a pyserial URL, or `sim` for a virtual board.",
    left_out="the one attached board",
)
REPLACE = Option(
    "--replace", is_flag=True, help="End a running experiment first, and save its unrecorded samples."
)
OVERWRITE = Option("--overwrite", is_flag=True, help="Replace an output that exists.")
INTO = Option("--into", "run", type=RUN, help="Add the result to this run.")
MAX_GAP = Option(
    "--max-gap", type=DURATION, help="The longest time between two readings to interpolate over."
)
EXCLUDE = Option("--exclude", type=COLUMN, multiple=True, help="Leave out the rows where this is true.")
WORKERS = (
    Option("--jobs", type=Count(1), help="How many processes to use.", left_out="one for each core"),
    Option("--scheduler", type=Text("ADDRESS"), help="Work on a Dask cluster, such as tcp://host:8786."),
)


def output_option(kind: Place, *other_flags: str, **settings: Any) -> Option:
    return Option("-o", *other_flags, "--output", "output", type=kind, help="Where to write.", **settings)


def report_option(*picture_suffixes: str) -> Option:
    kind = NewFile("FILE.html", "HTML", ".html", *picture_suffixes)
    return Option("--report", type=kind, help="Also write a page with the findings and plots.")


def model_option(help: str) -> Option:
    """For a command that can do without a model. One that cannot takes it as its first argument."""
    return Option("--model", type=MODEL, help=help)


def rig_option(**settings: Any) -> Option:
    return Option("--rig", type=FILE, help="The rig file.", **settings)


def seed_option(**settings: Any) -> Option:
    return Option("--seed", type=Count(0, 2**32 - 1), help="The same seed gives the same result.", **settings)


def name_option(**settings: Any) -> Option:
    return Option("--name", type=NAME, help="With --into: what the run calls this import.", **settings)


def state_option(left_out: str | None = None) -> Option:
    text = "The plant's sensors, which a readout reads."
    return Option("--state", type=COLUMN, multiple=True, help=text, left_out=left_out)


def input_option(left_out: str | None = None) -> Option:
    text = "What drives the plant, as measured."
    return Option("--input", "inputs", type=COLUMN, multiple=True, help=text, left_out=left_out)


def target_option(left_out: str | None = None, *, multiple: bool = True, required: bool = False) -> Option:
    return Option(
        "--target",
        "targets" if multiple else "target",
        type=COLUMN,
        multiple=multiple,
        required=required,
        help="What to predict.",
        left_out=left_out,
    )


SCHEDULES_RIG = rig_option(left_out="rig.toml beside the schedule, or else the reference rig")
