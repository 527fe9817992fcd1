"""Which figures a study or a comparison gets."""

from functools import partial

from plantrc.report import figures, study_figures
from plantrc.report.camera import camera_drawings
from plantrc.report.comparison_figures import comparison_drawings
from plantrc.report.series import held_out_fits, whole_traces
from plantrc.report.style import Drawings
from plantrc.study.comparison import Comparison
from plantrc.study.full_study import Study

MAX_TASKS_DRAWN = 12


def drawings_of(result: Study | Comparison) -> Drawings:
    if isinstance(result, Comparison):
        return comparison_drawings(result, MAX_TASKS_DRAWN)
    evaluation = result.evaluation
    drawn = evaluation.measured_scores[:MAX_TASKS_DRAWN]
    tasks = [score.task for score in drawn]
    sides = [evaluation, *filter(None, [evaluation.control_evaluation])]
    others = [[*evaluation.columns.inputs[:MAX_TASKS_DRAWN], *tasks], []]
    traces = [
        whole_traces(side, list(dict.fromkeys([*side.columns.state[: figures.MAX_STATE_LINES], *names])))
        for side, names in zip(sides, others, strict=False)
    ]
    drawings: Drawings = {
        name: partial(figures.traces_figure, side, side_traces, evaluation.simulated)
        for name, side, side_traces in zip(("traces", "control_traces"), sides, traces, strict=False)
    }
    drawings["split"] = partial(figures.split_figure, evaluation, traces)
    if drawn:
        fits = [held_out_fits(side, tasks) for side in sides]
        drawings["predictions"] = partial(figures.fits_figure, evaluation, drawn, fits)
        drawings["scores"] = partial(figures.scores_figure, evaluation, drawn)
    if any(score.nmse is not None and not score.is_measured for score in evaluation.scores):
        drawings["benchmarks"] = partial(study_figures.benchmarks_figure, evaluation)
    if result.curve(*result.properties):
        drawings["properties"] = partial(study_figures.properties_figure, result)
    if maps := result.stationarity[:MAX_TASKS_DRAWN]:
        drawings["stationarity"] = partial(study_figures.stationarity_figure, maps, evaluation.simulated)
    if any(row["task"] in tasks for rows in result.sweeps.values() for row in rows):
        drawings["sweeps"] = partial(study_figures.sweeps_figure, result, tasks)
    if result.camera:
        drawings |= camera_drawings(result.camera, tasks, evaluation.simulated)
    return drawings
