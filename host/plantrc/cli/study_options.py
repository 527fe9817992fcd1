"""What the commands that study a record share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plantrc.cli import suggestions
from plantrc.cli.command import Option, take
from plantrc.cli.options import EXCLUDE, input_option, state_option, target_option
from plantrc.cli.reading_options import READING
from plantrc.cli.values import DATA, Number, Text
from plantrc.errors import PlantrcError

if TYPE_CHECKING:
    from plantrc.dataset.table import Dataset


def _checked_kinds(text: str) -> str:
    """Now, and not after a large table has been read."""
    for kind in text.replace(",", " ").split():
        if kind not in (*suggestions.TASK_KINDS, "all"):
            raise PlantrcError(f"it takes {', '.join(suggestions.TASK_KINDS)}, not {kind!r}")
    return text


_OWN = "a run's own"
ROLES = (state_option(_OWN), input_option(_OWN), target_option(_OWN))
CONTROL = Option("--control", type=DATA, help="The same experiment, with the clips off the plant.")
TASKS = Option(
    "--tasks",
    type=Text("KINDS", _checked_kinds, suggestions.tasks),
    default="",
    help="What to score, with commas between. With --target and no --input, only the targets.",
    left_out="all that the data allows",
)
SPLIT = Option(
    "--split",
    type=Text("RULE", suggest=suggestions.splits),
    default="days",
    help="Which rows are the test: days, last:0.25 or column:NAME.",
)
FITTING = (
    SPLIT,
    EXCLUDE,
    Option("--alpha", type=Number(min=0), help="The ridge penalty.", left_out="chosen on the training days"),
    Option("--keep-glitches", is_flag=True, help="Use gross glitches as they are, too."),
)


def spare_blas_threads() -> bool:
    """On small matrices they would only spin on the cores that decode the table. False if the user chose."""
    is_free = not {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"} & set(os.environ)
    if is_free:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    return is_free


def load_with(paths: Sequence[Path], options: dict[str, Any]) -> list["Dataset"]:
    """Takes the reading options out of `options`, and loads any control in its place."""
    is_spared = spare_blas_threads()
    from plantrc.dataset.wide import MOST_NARROW_CHANNELS
    from plantrc.importers.loading import load_dataset

    reading = take(options, READING)
    datasets = [load_dataset(path, **reading) for path in paths]
    if options.get("control"):
        options["control"] = load_dataset(options["control"], **reading)
    if is_spared and any(len((data.frames or data).columns) > MOST_NARROW_CHANNELS for data in datasets):
        from joblib import cpu_count
        from threadpoolctl import threadpool_limits

        threadpool_limits(cpu_count(), "blas")
    return datasets
