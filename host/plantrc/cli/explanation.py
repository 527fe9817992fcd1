"""The command that says what a prediction rests on, and what it shares with `flowering explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from plantrc.cli.command import Option, argument, command, take
from plantrc.cli.options import EXCLUDE, OVERWRITE, input_option, report_option, state_option, target_option
from plantrc.cli.outcome import Outcome
from plantrc.cli.outputs import check_outputs
from plantrc.cli.progress import counting
from plantrc.cli.reading_options import READING, READING_SECTION
from plantrc.cli.study_options import SPLIT
from plantrc.cli.values import DATA, Number

if TYPE_CHECKING:
    from plantrc.explain.results import Explanation

REPORT = report_option(".png", ".svg", ".pdf")
GROUP_ABOVE = Option(
    "--group-above",
    type=Number(0, 1, min_open=True),
    default=0.85,
    help="Shuffle together what correlates above this; 1 groups nothing.",
)


def check_report(report: Path | None, overwrite: bool, *sources: Path | None) -> None:
    if report:
        check_outputs([report], overwrite, *sources)


def explained(explanation: "Explanation", report: Path | None, overwrite: bool) -> Outcome:
    from plantrc.report.importance_terminal import print_explanation

    if report:
        from plantrc.report.importance import write_explanation

        write_explanation(explanation, report, overwrite=overwrite)
    return Outcome(
        explanation, lambda: print_explanation(explanation), written={report: "the ranking, drawn"}
    )


@command(
    "explain",
    argument("data", DATA),
    target_option(multiple=False, required=True),
    state_option("a run's own, or all of a table's columns"),
    input_option(),
    REPORT,
    OVERWRITE,
    sections={"Fitting": (SPLIT, EXCLUDE, GROUP_ABOVE), **READING_SECTION},
    doing="Explaining",
)
def explain(data: Path, report: Path | None, overwrite: bool, **options: Any) -> Outcome:
    """Find the sensors that a target is read from.

    DATA is a run folder or a table. Four model families are asked, as one family's ranking can be an
    artefact of its mathematics. Any --input is weighed beside the state. A --report that ends in .png, .svg
    or .pdf is the picture alone.
    """
    from plantrc.explain.sensors import explain_target
    from plantrc.importers.loading import load_dataset

    check_report(report, overwrite, data)
    dataset = load_dataset(data, **take(options, READING))
    return explained(explain_target(dataset, on_progress=counting("Shuffling"), **options), report, overwrite)
