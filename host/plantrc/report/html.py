"""An evaluation as one HTML file that needs nothing else and runs no script."""

from base64 import b64encode
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from plantrc.files import refuse_to_overwrite, write_text
from plantrc.report.figures import MAX_STATE_LINES, fits_figure, scores_figure, traces_figure
from plantrc.report.terminal import format_interval, format_nmse
from plantrc.study.results import Evaluation
from plantrc_protocol import RELEASE

_MAX_TASKS_DRAWN = 12


def write_report(evaluation: Evaluation, path: Path | str, *, overwrite: bool = False) -> None:
    refuse_to_overwrite(Path(path), overwrite)
    scored = [score for score in evaluation.scores if score.readout]
    drawn = scored[:_MAX_TASKS_DRAWN]
    figures = {
        "scores": scores_figure(evaluation, drawn),
        "fits": fits_figure(evaluation, drawn),
        "traces": traces_figure(evaluation, [score.task for score in drawn]),
    }
    if evaluation.control_evaluation:
        figures["control"] = traces_figure(evaluation.control_evaluation, [])

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(nmse=format_nmse, interval=format_interval)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    page = template.render(
        evaluation=evaluation,
        split=evaluation.split.to_json(),
        figures={
            name: "data:image/svg+xml;base64," + b64encode(svg).decode() for name, svg in figures.items()
        },
        tasks_not_drawn=len(scored) - len(drawn),
        max_state_lines=MAX_STATE_LINES,
        release=RELEASE,
    )
    write_text(Path(path), page)
