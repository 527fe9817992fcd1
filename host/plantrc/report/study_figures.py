"""Figures of the benchmarks, the properties and the sweeps. Each is drawn inside `style.render_figure`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from plantrc.dataset.selection import BENCHMARK_KINDS
from plantrc.report.figures import COLOURS, LARGEST_NMSE_DRAWN, nmse_of
from plantrc.report.layout import add_legend, panels
from plantrc.report.study_terminal import SWEEPS, format_step
from plantrc.report.style import GREEN, INK, PALETTE, RED, short_label
from plantrc.study.full_study import Study
from plantrc.study.results import Evaluation, Row
from plantrc.study.stationarity import Stationarity

_PARAMETERS = {"delay": ("delay_s", "delay"), "polynomial": ("degree", "degree"), "narma": ("order", "order")}
_MOST_TICKS = 6
_MAPS_IN_A_ROW = 5
_DOTS: dict[str, Any] = {"marker": "o", "markersize": 3, "linewidth": 1.1}


def _step_axis(axes: Axes, field: str, steps: Sequence[float], label: str) -> None:
    """Ticks at some of the steps, on a log scale where they span a wide range."""
    steps = sorted(set(steps))
    if steps[-1] > 12 * steps[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    labels = [format_step(field, step) for step in steps]
    every = -(-len(steps) // (_MOST_TICKS if max(map(len, labels)) > 2 else 2 * _MOST_TICKS))
    axes.set_xticks(steps[::every], [label.replace(" ", "") for label in labels[::every]], size=8)
    axes.set_xlabel(label)
    axes.margins(x=0.04)


def _nmse_axis(axes: Axes, highest: float) -> None:
    top = 1.08 * min(highest, LARGEST_NMSE_DRAWN) or 1
    axes.set_ylim(-0.03 * top, top)  # so that a perfect score is not hidden by the axis
    axes.axhline(1, color=INK, linestyle=":", linewidth=0.7, zorder=0)


def benchmarks_figure(evaluation: Evaluation) -> Figure:
    assert evaluation.benchmarks is not None
    by_kind = {
        kind: [s for s in evaluation.scores if s.kind == kind and s.nmse is not None]
        for kind in BENCHMARK_KINDS
    }
    by_kind = {kind: scores for kind, scores in by_kind.items() if scores}
    figure, [row] = panels(evaluation.simulated, [2.4], len(by_kind), legend=["state"])
    lines = {}
    for axes, (kind, scores) in zip(row, by_kind.items(), strict=True):
        steps, highest = np.array([score.parameter for score in scores], float), 1.0
        bounds = np.array([score.ci or (np.nan, np.nan) for score in scores])
        axes.fill_between(steps, bounds[:, 0], bounds[:, 1], color=GREEN, alpha=0.15, linewidth=0)
        for name, colour in COLOURS.items():
            if not np.isnan(nmse := np.array([nmse_of(score, name) for score in scores], float)).all():
                (lines[name],) = axes.plot(steps, nmse, color=colour, zorder=2 + (name == "state"), **_DOTS)
                highest = max(highest, np.nanmax(nmse))
        for verdict, face in (("beyond clock", "none"), ("plant", GREEN)):
            if shown := [(score.parameter, score.nmse) for score in scores if score.verdict == verdict]:
                (lines[f"verdict: {verdict}"],) = axes.plot(
                    *zip(*shown, strict=True), "o", markersize=7, markerfacecolor=face, color=INK, zorder=4
                )
        _step_axis(axes, _PARAMETERS[kind][0], steps.tolist(), _PARAMETERS[kind][1])
        _nmse_axis(axes, highest)
        axes.set_title(
            f"{'NARMA' if kind == 'narma' else kind} of {short_label(evaluation.benchmarks.driver)}"
        )
    row[0].set_ylabel("NMSE")
    add_legend(figure, lines)
    return figure


def sweeps_figure(study: Study, tasks: Sequence[str]) -> Figure:
    sweeps = {name: rows for name, rows in study.sweeps.items() if any(row["task"] in tasks for row in rows)}
    # Names that are cut to the same label must still get a line each.
    labels = {task: short_label(task) + " " * index for index, task in enumerate(tasks)}
    figure, [row] = panels(study.evaluation.simulated, [2.4], len(sweeps), legend=list(labels.values()))
    lines = {}
    for axes, (name, rows) in zip(row, sweeps.items(), strict=True):
        heading, field = SWEEPS[name]
        rows = [each for each in rows if each["task"] in tasks]
        for index, task in enumerate(tasks):
            if own := [each for each in rows if each["task"] == task]:
                colour, dashes = PALETTE[index % len(PALETTE)], "--" if index >= len(PALETTE) else "-"
                (lines[labels[task]],) = axes.plot(
                    _column(own, field), _column(own, "nmse"), dashes, color=colour, **_DOTS
                )
        _step_axis(axes, field, _column(rows, field), heading)
        _nmse_axis(axes, max(_column(rows, "nmse")))
    row[0].set_ylabel("NMSE")
    add_legend(figure, lines)
    return figure


def _column(rows: Sequence[Row], field: str) -> list[float]:
    return [row[field] for row in rows]


def properties_figure(study: Study) -> Figure:
    capacity = study.curve("memory_capacity", "nonlinear_capacity")
    curves = {
        "impulse_decay_s": (
            "time_s",
            "response",
            "response to an impulse (standard deviations)",
            "seconds from its start",
        ),
        "effective_rank": (
            "component",
            "variance_share",
            "share of the state's variance",
            "principal component",
        ),
    }
    curves = {name: described for name, described in curves.items() if study.curve(name)}
    figure, [row] = panels(study.evaluation.simulated, [2.1], bool(capacity) + len(curves), legend=["state"])
    handles: dict[str, Any] = {}
    if capacity:
        axes = row.pop(0)
        heights = np.zeros(
            (max(each["degree"] for each in capacity), max(each["delay_steps"] for each in capacity) + 1)
        )
        for each in capacity:
            heights[each["degree"] - 1, each["delay_steps"]] = each["capacity"]
        for degree, (own, top) in enumerate(zip(heights, heights.cumsum(axis=0), strict=True), 1):
            if len(delays := np.flatnonzero(own)):
                handles[f"degree {degree}"] = axes.bar(
                    delays, own[delays], bottom=(top - own)[delays], color=PALETTE[degree % 5]
                )
        axes.set(title="capacity", xlabel="delay, in steps")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    for axes, (name, (x, y, title, label)) in zip(row, curves.items(), strict=True):
        is_spectrum = name == "effective_rank"
        for side, measures, colour in (
            ("state", study.properties, GREEN),
            ("control", study.control_properties, RED),
        ):
            if rows := name in measures and measures[name].curve:
                values = np.maximum(_column(rows, y), 1e-12 * is_spectrum)
                (handles[side],) = axes.plot(
                    _column(rows, x), values, color=colour, **_DOTS if is_spectrum else {}
                )
        if is_spectrum:
            axes.set_yscale("log")
            low, high = axes.get_ylim()
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=6))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.set(title=title, xlabel=label, xmargin=0.03)
    add_legend(figure, handles)
    return figure


def stationarity_figure(maps: Sequence[Stationarity], simulated: bool) -> Figure:
    n_rows = -(-len(maps) // _MAPS_IN_A_ROW)
    figure, grid = panels(
        simulated, [1.26] * n_rows, _MAPS_IN_A_ROW, gap_in=0.7, legend=["a colour", "bar" * 50]
    )
    cells = [axes for row in grid for axes in row]
    for place, (axes, each) in enumerate(zip(cells, maps, strict=False)):
        mesh = axes.pcolormesh(np.ma.masked_invalid(each.nmse), cmap="viridis_r", vmin=0, vmax=1)
        shown = range(0, len(each.days), -(-len(each.days) // 4))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks([index + 0.5 for index in shown], [str(each.days[index]) for index in shown])
        axes.invert_yaxis()
        # Ticks are most of what a figure costs to draw.
        axes.yaxis.set_visible(place % _MAPS_IN_A_ROW == 0 or each.days != maps[place - 1].days)
        axes.set_title(short_label(each.task, longest=24), size=8.5)
        axes.set_xlabel("test day")
    for axes in cells[len(maps) :]:
        axes.remove()
    for row in grid:
        row[0].set_ylabel("training day")
    height_in = figure.get_figheight()
    scale = figure.add_axes((0.4, 0.27 / height_in, 0.25, 0.1 / height_in))
    figure.colorbar(mesh, scale, orientation="horizontal", extend="max", ticks=[0, 0.5, 1])
    scale.set_ylabel("NMSE", rotation=0, ha="right", va="center")
    return figure
