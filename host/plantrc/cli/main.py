"""The `plantrc` command, and how it ends when something goes wrong."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

import click

from plantrc.cli import (
    board,
    calibration,
    evaluation,
    explanation,
    flowering,
    importing,
    models,
    preparation,
    recording,
    schedules,
    simulation,
    traits,
)
from plantrc.cli.command import Group
from plantrc.cli.outcome import say
from plantrc.errors import PlantrcError
from plantrc_protocol import RELEASE

_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000  # Python's 700 slows the reading of a long schedule
_INTERRUPTED = 130  # what a shell reports for Ctrl-C


class _Plantrc(Group):
    def main(self, args: Sequence[str] | None = None, *others: Any, **settings: Any) -> Any:
        if args is None:  # the process is ours alone
            gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
            # The last garbage collection would only walk the objects of the libraries.
            atexit.register(gc.freeze)
            # Or worker processes and scratch files would outlive a command that a script ends.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        if "_PLANTRC_COMPLETE" in os.environ:
            from plantrc.cli.shells import mend_completion

            mend_completion()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a redirected console on Windows lacks most characters
        return super().main(args, *others, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one, as `plantrc ... | head` should
        except PlantrcError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            raise click.ClickException(_readable(error)) from error
        except MemoryError as error:
            raise click.ClickException("out of memory; close other programs, or use less data") from error
        except (KeyboardInterrupt, click.Abort) as error:
            if isinstance(error, click.Abort) and not isinstance(error.__context__, KeyboardInterrupt):
                raise  # a question was answered with no
            say("\nInterrupted.")
            ctx.exit(_INTERRUPTED)


def _readable(error: OSError) -> str:
    """Without Python's `[Errno 13]` and quotes. Of a rename, the new name is the one that the user knows."""
    path, cause = error.filename2 or error.filename, error.strerror or str(error)
    return f"{path}: {cause}" if path else cause


main = _Plantrc(
    "plantrc",
    "Use a living plant as a physical reservoir computer.\n\n"
    "New here? `plantrc demo` runs a whole experiment on a virtual board. Every command has a --help.",
    {
        "Try it without hardware": [simulation.demo, simulation.sim, simulation.sim_camera],
        "Prepare an experiment": [
            preparation.init,
            schedules.schedule,
            preparation.flash,
            calibration.calibrate,
        ],
        "Run it": [
            board.upload,
            board.start,
            recording.record,
            board.status,
            recording.note,
            board.stop,
            board.clear_trips,
            board.erase_card,
            recording.test_alert,
        ],
        "Study a record": [
            importing.import_command,
            evaluation.check,
            evaluation.eval_command,
            explanation.explain,
        ],
        "Make a soft sensor": [models.train, models.predict, models.adapt, models.deploy],
        "Other plant models": [flowering.flowering, traits.traits],
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
click.version_option(RELEASE, prog_name="plantrc")(main)
