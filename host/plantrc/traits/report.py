"""An evaluation of traits as one HTML page."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from plantrc.files import refuse_to_overwrite, write_text
from plantrc.report.pages import folder_hider, render_page
from plantrc.report.style import GREEN, GREY, INK, WIDTH_IN, render_figure, short_label
from plantrc.traits import terminal
from plantrc.traits.ensemble import ENSEMBLE
from plantrc.traits.evaluation import TraitEvaluation, TraitScore
from plantrc.traits.scores import Breakdown

_MOST_BARS = 20
_MOST_VECTOR_POINTS = 2000


def write_trait_report(evaluation: TraitEvaluation, path: Path | str, *, overwrite: bool = False) -> None:
    """One HTML page with the scores, and predicted against observed for each trait."""
    refuse_to_overwrite(Path(path), overwrite)
    figures = {
        str(place): render_figure(partial(_figure, score)) for place, score in enumerate(evaluation.scores)
    }
    study = evaluation.study
    backbones = (local.backbone.name for local in study.inputs.features.backbones)
    skipped = (str(study.table.paths[row]) for row in study.inputs.features.skipped)
    paths = [study.table.records.source, *skipped, *(name for name in backbones if Path(name).is_absolute())]
    filters = {"hide_folders": folder_hider(paths)}
    page = render_page(
        __package__, "report.html", figures, filters=filters, evaluation=evaluation, tables=terminal
    )
    write_text(Path(path), page)


def _figure(score: TraitScore) -> Figure:
    n_rows = 1 + len(score.breakdowns) // 2
    figure = Figure((WIDTH_IN, 4.4 * n_rows), dpi=150, layout="constrained")
    first, *others = figure.subplots(n_rows, 2).flat
    _draw_fit(first, score)
    for axes, breakdown in zip(others, score.breakdowns, strict=False):
        _draw_bias(axes, breakdown, score.trait.log)
    if len(others) > len(score.breakdowns):
        others[-1].hist(score.predicted - score.observed, 30, color=GREEN)
        others[-1].axvline(0, color=INK)
        others[-1].set(title="Errors", xlabel=_error_label(score.trait.log), ylabel="photographs")
    return figure


def _error_label(log: bool) -> str:
    return "predicted less observed" + " (log10)" * log


def _draw_fit(axes: Axes, score: TraitScore) -> None:
    trait, pairs = score.trait, np.array([score.observed, score.predicted])
    ends = np.array([pairs.min(), pairs.max()]) + np.ptp(pairs) * np.array([-0.04, 0.04])
    if trait.log:
        pairs, ends = 10**pairs, 10**ends
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            plain_log_ticks(axis, *ends)
    axes.plot(ends, ends, color=GREY)
    axes.scatter(
        pairs[0],
        pairs[1],
        s=14,
        color=GREEN,
        alpha=0.55,
        linewidths=0,
        rasterized=len(score.rows) > _MOST_VECTOR_POINTS,
    )
    label, r2 = short_label(trait.name, trait.unit), terminal.format_r2(score.setups[ENSEMBLE].r2)
    axes.set(xlim=ends, ylim=ends, xlabel=f"observed {label}", ylabel=f"predicted {label}")
    axes.set_title(f"Held-out predictions of the ensemble, R² = {r2}")


def _draw_bias(axes: Axes, breakdown: Breakdown, log: bool) -> None:
    shown = sorted(list(breakdown.groups.items())[:_MOST_BARS], key=lambda group: group[1].bias)
    axes.barh(range(len(shown)), [metrics.bias for _, metrics in shown], color=GREEN)
    axes.set_yticks(range(len(shown)), [f"{short_label(name)} ({metrics.n})" for name, metrics in shown])
    axes.axvline(0, color=INK)
    axes.margins(x=0.05)
    axes.set(title=f"Bias by {short_label(breakdown.column)}", xlabel=_error_label(log))


def plain_log_ticks(axis: Axis, smallest: float, largest: float) -> None:
    """Without mathematical text, which the shared style turns off."""
    if largest < 10 * smallest:
        axis.set_major_locator(MaxNLocator(5))
    else:
        axis.set_major_locator(LogLocator(subs=(1,) if largest > 1000 * smallest else (1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
