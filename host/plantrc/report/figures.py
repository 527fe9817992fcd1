"""The report's figures, as SVG."""

import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from io import BytesIO
from typing import ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from plantrc.report.series import held_out_fits, whole_traces
from plantrc.report.terminal import format_nmse
from plantrc.study.results import Evaluation, Score

MAX_STATE_LINES = 16

_WIDTH_IN = 10
_LONGEST_LABEL = 32
_LARGEST_NMSE_DRAWN = 2.0
# From Okabe and Ito's palette, which stays distinct under colour blindness.
_STATE, _CONTROL, _INPUTS, _CLOCK, _MEASURED = "#009E73", "#D55E00", "#56B4E9", "#999999", "#222222"
_TEST = "#FBF8D0"

_Arguments = ParamSpec("_Arguments")


def _as_svg(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, bytes]:
    @wraps(draw)
    def render(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> bytes:
        with (
            warnings.catch_warnings(),
            matplotlib.rc_context(
                {
                    "text.parse_math": False,  # a $ in a column's name is just a $
                    "svg.fonttype": "none",
                    "svg.hashsalt": "plantrc",
                    "font.size": 9,
                    "axes.spines.top": False,
                    "axes.spines.right": False,
                    "axes.titlelocation": "left",
                    "axes.titlesize": 9.5,
                    "axes.xmargin": 0,
                    "legend.frameon": False,
                    "lines.linewidth": 0.9,
                }
            ),
        ):
            warnings.filterwarnings(
                "ignore", "Glyph .* missing"
            )  # the browser draws the text, in its own fonts
            svg = BytesIO()
            draw(*args, **kwargs).savefig(svg, format="svg", metadata={"Date": None})
        return svg.getvalue()

    return render


def _new_figure(evaluation: Evaluation, height_in: float) -> Figure:
    figure = Figure(figsize=(_WIDTH_IN, height_in), layout="constrained")
    if evaluation.simulated:
        # On the figure itself, as it may be copied out of the page.
        figure.suptitle("SIMULATED", x=0.995, ha="right", color="#8A5A00", weight="bold", size=9)
    return figure


def _time_label(evaluation: Evaluation) -> str:
    return "days from the first midnight" if evaluation.data.has_time else "row"


def _short(name: str) -> str:
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"


def _with_unit(name: str, unit: str | None) -> str:
    return f"{_short(name)} ({_short(unit)})" if unit else _short(name)


@_as_svg
def scores_figure(evaluation: Evaluation, scores: Sequence[Score]) -> Figure:
    series = [
        ("state", _STATE, [score.nmse for score in scores]),
        ("control", _CONTROL, [score.baselines.control for score in scores]),
        ("inputs", _INPUTS, [score.baselines.inputs for score in scores]),
        ("clock", _CLOCK, [score.baselines.clock for score in scores]),
    ]
    series = [entry for entry in series if any(nmse is not None for nmse in entry[2])]
    figure = _new_figure(evaluation, 1.1 + len(scores) * (0.16 + 0.15 * len(series)))
    axes = figure.subplots()
    thickness = 0.8 / len(series)
    for index, (label, colour, values) in enumerate(series):
        known = [(row + index * thickness, nmse) for row, nmse in enumerate(values) if nmse is not None]
        lengths = [min(nmse, _LARGEST_NMSE_DRAWN) for _, nmse in known]
        bars = axes.barh([place for place, _ in known], lengths, thickness * 0.9, color=colour, label=label)
        axes.bar_label(bars, [format_nmse(nmse) for _, nmse in known], padding=3, size=8)
    axes.axvline(1, color=_MEASURED, linestyle=":", zorder=0)
    axes.set_yticks(np.arange(len(scores)) + 0.4 - thickness / 2, [_short(score.task) for score in scores])
    axes.set_xlim(0, axes.get_xlim()[1] * 1.07)
    axes.invert_yaxis()
    axes.set_xlabel("NMSE on the test rows: shorter is better, and 1 is no better than the mean")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(series))
    return figure


@_as_svg
def fits_figure(evaluation: Evaluation, scores: Sequence[Score]) -> Figure:
    sides = [(evaluation, _STATE, "")]
    if evaluation.control_evaluation:
        sides.append((evaluation.control_evaluation, _CONTROL, "control: "))
    figure = _new_figure(evaluation, 0.9 + 1.6 * len(scores))
    grid = figure.subplots(len(scores), len(sides), sharex="col", sharey="row", squeeze=False)
    for column, (side, colour, prefix) in zip(grid.T, sides, strict=True):
        fits = held_out_fits(side, [score.task for score in scores])
        for axes, score in zip(column, scores, strict=True):
            title = prefix + _with_unit(score.task, score.unit)
            if score.task not in fits.measured:
                axes.set_title(f"{title}, not scored")
                continue
            axes.plot(fits.days, fits.measured[score.task], color=_MEASURED, label="measured")
            axes.plot(fits.days, fits.predicted[score.task], color=colour, label=f"{prefix}predicted")
            axes.set_title(f"{title}, NMSE {format_nmse(side.score(score.task).nmse)}")
        column[-1].set_xlabel(_time_label(side))
    lines = {line.get_label(): line for axes in grid.flat for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines))
    return figure


@_as_svg
def traces_figure(evaluation: Evaluation, names: Sequence[str]) -> Figure:
    """`names` get a panel each, below that of the state."""
    state = evaluation.columns.state[:MAX_STATE_LINES]
    traces = whole_traces(evaluation, [*state, *names])
    figure = _new_figure(evaluation, 2.4 + 1.1 * len(names))
    panels = figure.subplots(
        1 + len(names), sharex=True, squeeze=False, height_ratios=[1.7] + [1] * len(names)
    )[:, 0]
    units = {evaluation.units[name] for name in state}
    for name in state:
        values = traces.values[name]
        panels[0].plot(traces.days, values - np.nanmedian(values), linewidth=0.6)
    panels[0].set_title(_with_unit("state, less each median", units.pop() if len(units) == 1 else None))
    for axes, name in zip(panels[1:], names, strict=True):
        axes.plot(traces.days, traces.values[name], color=_MEASURED, linewidth=0.6)
        axes.set_title(_with_unit(name, evaluation.units[name]))
    for axes in panels:
        axes.broken_barh(traces.tests, (0, 1), transform=axes.get_xaxis_transform(), color=_TEST, linewidth=0)
    panels[-1].set_xlabel(_time_label(evaluation))
    return figure
