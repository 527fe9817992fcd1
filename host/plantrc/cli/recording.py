"""Recording a run, adding notes to it, and trying its alerts."""

from pathlib import Path
from typing import Any

from plantrc.cli.command import Option, argument, command
from plantrc.cli.options import PORT, model_option
from plantrc.cli.outcome import Outcome, command_line, notify
from plantrc.cli.reading_options import zone_option
from plantrc.cli.signals import stop_on_signal
from plantrc.cli.values import DURATION, RUN, Place, Text

_ALERT = Option(
    "--alert",
    "alerts",
    type=Text("URL"),
    multiple=True,
    envvar="PLANTRC_ALERT",
    help="Send alerts to this Apprise URL. PLANTRC_ALERT does the same, and hides it from other users.",
)


@command(
    "record",
    argument("run", Place("RUN", exists=False, file=False, folder=True)),
    PORT,
    Option(
        "--duration",
        type=DURATION,
        help="Record until the experiment is this old.",
        left_out="until its schedule ends",
    ),
    Option("--plant", type=Text("TEXT"), help="What to note of the plant in the run's manifest."),
    Option("--new-folder", is_flag=True, help="Record the rest of an experiment apart from its beginning."),
    model_option("Show this model's estimates as samples arrive."),
    _ALERT,
)
def record(
    run: Path, port: str | None, model: Path | None, alerts: tuple[str, ...], **options: Any
) -> Outcome:
    """Record the board's experiment into a run folder.

    An existing RUN is continued. Ctrl-C ends the recording and leaves the board running.
    """
    from plantrc.monitoring.monitor import Monitor
    from plantrc.monitoring.screen import describe
    from plantrc.recording import recorder

    with Monitor(alerts=alerts, model=model) as monitor, stop_on_signal() as stop:
        recording = recorder.record(run, port, stop=stop, watcher=monitor, notify=notify, **options)
    text, ending = "", command_line("stop", port=port)
    if recording.experiment_running and (options["duration"] or stop.is_set()):
        text = f"The experiment goes on: record again to continue, or end it with {ending}"
    elif recording.experiment_running:
        text = f"The schedule is over. The board samples on, with the holding programme, until {ending}"
    is_whole = not (recording.missing_samples or recording.averaged_samples)
    return Outcome(
        recording,
        text,
        written={run: describe(recording)},
        next_step=None if is_whole else f"{command_line('check', run)}, which accounts for each sample",
    )


@command(
    "note",
    argument("run", RUN),
    argument("text"),
    Option(
        "--exclude",
        nargs=2,
        metavar="FROM TO",
        help="Leave this interval out of analysis. Each end is a time like 2026-03-02T14:30, an age of the "
        "experiment like 36h, `start` or `now`.",
    ),
    zone_option("the rig's"),
)
def note(run: Path, text: str, exclude: tuple[str, str] | None, tz: str | None) -> Outcome:
    """Log what happened to a run, also while it is being recorded."""
    from plantrc.recording.notes import add_note

    added = add_note(run, text, exclude=exclude, tz=tz)
    return Outcome(
        added,
        f"Analysis leaves out {' to '.join(added['exclude'])}." if exclude else "",
        written={run: f"a note at {added['time']}"},
    )


@command("test-alert", _ALERT, doing="Sending")
def test_alert(alerts: tuple[str, ...]) -> Outcome:
    """Send a message to where `record` would send its alerts."""
    from plantrc.monitoring.delivery import send_test_alert

    send_test_alert(alerts)
    return Outcome({"sent": len(alerts)}, "Sent.")
