"""Panels at fixed margins. Matplotlib's automatic layouts draw a figure twice, which is slow."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plantrc.report.style import WIDTH_IN

_TOP_IN, _BOTTOM_IN, _RIGHT_IN, _BETWEEN_IN = 0.42, 0.5, 0.2, 0.7
_LEGEND_ROW_IN = 0.2
_LEGEND_CHARACTERS = 130


def panels(
    simulated: bool,
    heights_in: Sequence[float],
    n_columns: int = 1,
    *,
    left_in: float = 0.7,
    gap_in: float = 0.36,
    legend: Sequence[str] = (),
    **sharing: Any,
) -> tuple[Figure, list[list[Axes]]]:
    """Rows of the given heights, with room below them for a `legend` of those labels."""
    bottom_in = _BOTTOM_IN + _LEGEND_ROW_IN * -(-len(legend) // _legend_columns(legend)) + 0.1 * bool(legend)
    height_in = _TOP_IN + sum(heights_in) + gap_in * (len(heights_in) - 1) + bottom_in
    width_in = (WIDTH_IN - left_in - _RIGHT_IN - _BETWEEN_IN * (n_columns - 1)) / n_columns
    figure = Figure(figsize=(WIDTH_IN, height_in))
    margins = {
        "left": left_in / WIDTH_IN,
        "right": 1 - _RIGHT_IN / WIDTH_IN,
        "top": 1 - _TOP_IN / height_in,
        "bottom": bottom_in / height_in,
        "hspace": gap_in * len(heights_in) / sum(heights_in),
        "wspace": _BETWEEN_IN / width_in,
    }
    grid = figure.subplots(
        len(heights_in), n_columns, squeeze=False, height_ratios=heights_in, gridspec_kw=margins, **sharing
    )
    for row, row_height_in in zip(grid, heights_in, strict=True):
        for axes in row:
            axes.yaxis.set_major_locator(MaxNLocator(3 if row_height_in < 1.5 else 5, steps=[1, 2, 5, 10]))
    if sharing.get("sharex"):
        # Ticks are most of what a figure costs to draw, and the lowest row shows them for all.
        for axes in grid[:-1].flat:
            axes.xaxis.set_visible(False)
    if simulated:
        # On the figure itself, as it may be copied out of the page.
        figure.text(
            0.995, 1 - 0.03 / height_in, "SIMULATED", ha="right", va="top", color="#8A5A00", weight="bold"
        )
    return figure, grid.tolist()


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    figure.legend(
        handles.values(), handles, loc="lower center", ncols=_legend_columns(list(handles)), borderaxespad=0.2
    )


def _legend_columns(labels: Sequence[str]) -> int:
    return max(1, min(len(labels), _LEGEND_CHARACTERS // (8 + max(map(len, labels), default=0))))
