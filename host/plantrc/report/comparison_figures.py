"""Figures of several runs: the variation between them, and the transfer from each to the others."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plantrc.report.figures import LARGEST_NMSE_DRAWN
from plantrc.report.layout import add_legend, panels
from plantrc.report.style import GREEN, GREY, INK, RED, Drawings, short_label
from plantrc.report.task_panels import for_each_task
from plantrc.report.terminal import format_nmse
from plantrc.study.comparison import Comparison

_MOST_RUNS_NUMBERED = 4


def comparison_drawings(comparison: Comparison, most_tasks: int) -> Drawings:
    tasks = comparison.leading_tasks()[:most_tasks]
    drawings: Drawings = {"scores": partial(_variation_figure, comparison, tasks)}
    if moved := [task for task in tasks if any(row["task"] == task for row in comparison.transfer)]:
        draw = partial(_draw_transfer, comparison)
        drawings["transfer"] = partial(for_each_task, draw, moved, comparison.simulated)
    return drawings


def _variation_figure(comparison: Comparison, tasks: Sequence[str]) -> Figure:
    labels, by_task = [short_label(task) for task in tasks], comparison.by_task()
    legend = ["a run", "its control", "its clock", "mean of the runs"]
    left_in = 0.35 + 0.08 * max(map(len, labels))
    figure, [[axes]] = panels(comparison.simulated, [0.2 + 0.45 * len(tasks)], left_in=left_in, legend=legend)
    handles = {}
    for place, task in enumerate(tasks):
        found = [(s.nmse, s.baselines.control, s.baselines.clock) for s in by_task[task] if s]
        nmse = np.array(found, float).T
        for label, values, colour, offset in zip(
            legend, nmse, (GREEN, RED, GREY), (-0.2, 0, 0.2), strict=False
        ):
            if not np.isnan(values).all():
                drawn = np.minimum(values, LARGEST_NMSE_DRAWN), np.full(len(values), place + offset)
                handles[label] = axes.scatter(
                    *drawn, s=18, color=colour, alpha=0.7, linewidths=0, clip_on=False
                )
        mean = min(np.nanmean(nmse[0]), LARGEST_NMSE_DRAWN)
        handles[legend[-1]] = axes.scatter(mean, place - 0.2, s=90, color=INK, marker="|")
    axes.set_yticks(range(len(tasks)), labels)
    axes.set(ylim=(len(tasks) - 0.5, -0.5), xlim=(0, 1.03 * max(axes.get_xlim()[1], 1)), xlabel="NMSE")
    add_legend(figure, handles)
    return figure


def _draw_transfer(comparison: Comparison, axes: Axes, task: str) -> None:
    n_runs = len(comparison.runs)
    nmse = np.full((n_runs, n_runs), np.nan)
    np.fill_diagonal(nmse, np.array([score and score.nmse for score in comparison.by_task()[task]], float))
    for row in comparison.transfer:
        if row["task"] == task and row["nmse_rescaled"] is not None:
            nmse[row["from"] - 1, row["to"] - 1] = row["nmse_rescaled"]
    extent = (0.5, n_runs + 0.5, n_runs + 0.5, 0.5)
    image = axes.imshow(nmse, cmap="viridis_r", vmin=0, vmax=1, extent=extent, interpolation="none")
    if n_runs > _MOST_RUNS_NUMBERED:
        axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.05, 1)), ticks=[0, 1])
    else:
        for (source, tested), value in np.ndenumerate(nmse):
            text, colour = (
                "" if np.isnan(value) else format_nmse(value, decimals=2),
                "white" if value > 0.5 else INK,
            )
            axes.text(tested + 1, source + 1, text, ha="center", va="center", color=colour, size=7)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="tested on run", ylabel="trained on run")
