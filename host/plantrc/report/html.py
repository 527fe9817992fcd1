"""A study as one HTML file, and its figures and tables as files of their own."""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from pathlib import Path

from plantrc.files import atomic_write, refuse_to_overwrite, write_text
from plantrc.report.drawings import MAX_TASKS_DRAWN, drawings_of
from plantrc.report.figures import MAX_STATE_LINES
from plantrc.report.findings import find_words
from plantrc.report.pages import folder_hider, render_page
from plantrc.report.study_terminal import format_measure
from plantrc.report.style import ImageFormat, render_figure
from plantrc.report.table_file import csv_text
from plantrc.report.terminal import describe_columns, format_interval, format_nmse
from plantrc.study.comparison import Comparison
from plantrc.study.evaluation import background_of
from plantrc.study.full_study import Study
from plantrc.study.properties import TITLES
from plantrc.study.results import Evaluation, Row

Result = Evaluation | Study | Comparison

_EXPORTED: tuple[ImageFormat, ...] = ("svg", "pdf")


def write_report(result: Result, path: Path | str, *, overwrite: bool = False) -> None:
    """One page with the findings and figures. It needs no network, and names no folder that it need not."""
    refuse_to_overwrite(Path(path), overwrite)
    result = Study(result) if isinstance(result, Evaluation) else result
    hide_folders = _folder_hider(result)
    scores = [
        row | {"run": hide_folders(row["run"])} if "run" in row else row for row in result.tables()["scores"]
    ]
    render = partial(
        render_page,
        __package__,
        figures={name: render_figure(draw) for name, draw in drawings_of(result).items()},
        simulated=result.simulated,
        filters={"nmse": format_nmse, "interval": format_interval, "hide_folders": hide_folders},
        format_measure=format_measure,
        titles=TITLES,
        scores_csv=b64encode(_as_csv(scores, result.simulated)).decode(),
    )
    if isinstance(result, Comparison):
        page = render("comparison.html", comparison=result)
    else:
        page = render(
            "page.html",
            study=result,
            evaluation=result.evaluation,
            findings=find_words(result),
            legend=describe_columns(result.evaluation),
            split=result.evaluation.split.to_json(),
            max_tasks_drawn=MAX_TASKS_DRAWN,
            max_state_lines=MAX_STATE_LINES,
        )
    write_text(Path(path), page)


def export_results(result: Result, folder: Path | str, *, overwrite: bool = False) -> list[Path]:
    """Write each figure of the report into `folder` as SVG and PDF, and each table as CSV; give the paths."""
    result = Study(result) if isinstance(result, Evaluation) else result
    contents = {f"{name}.csv": _as_csv(rows, result.simulated) for name, rows in result.tables().items()}
    for name, draw in drawings_of(result).items():
        contents |= {f"{name}.{kind}": render_figure(draw, kind) for kind in _EXPORTED}
    paths = [Path(folder, name) for name in contents]
    for path in paths:
        refuse_to_overwrite(path, overwrite)
    for path, content in zip(paths, contents.values(), strict=True):
        with atomic_write(path) as scratch:
            scratch.write_bytes(content)
    return paths


def _folder_hider(result: Study | Comparison) -> Callable[[str], str]:
    documents = (
        [run.document for run in result.runs]
        if isinstance(result, Comparison)
        else [result.evaluation.to_json()]
    )
    runs = {each["source"] for each in documents}
    controls = {each["control"]["source"] for each in documents if each["control"]}
    return folder_hider(runs | controls - set(map(background_of, runs)))


def _as_csv(rows: list[Row], simulated: bool) -> bytes:
    names = list(rows[0])
    return csv_text([[*names, "simulated"], *([*map(row.get, names), simulated] for row in rows)]).encode()
