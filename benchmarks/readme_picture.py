"""Draws the README's picture from the Cann River table: `readme_picture.py TABLE.csv docs/cann-river.png`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import plantrc
from plantrc.report.style import GREEN, GREY, INK, PALETTE, render_figure

TASKS = {"ppfd_in": "light", "ta": "air temperature", "rh": "humidity", "vpd": "vapour pressure deficit"}
SHOWN = "rh"


def draw(table: Path) -> Figure:
    data = plantrc.load_dataset(table)
    trees = [name for name in data.columns if "_Js_" in name]
    training = plantrc.train(data, state=trees, targets=list(TASKS), split="last:0.25")
    scores = [training.evaluation.score(task) for task in TASKS]
    held_out = slice(data.n_rows - scores[0].rows_test, None)
    times = data.time_us[held_out].astype("datetime64[us]")

    figure = Figure(figsize=(10, 3.4), dpi=130, layout="constrained")
    axes = figure.subplot_mosaic([["sap", "scores"], ["fit", "scores"]], width_ratios=[2.6, 1])
    sap, fit, bars = axes["sap"], axes["fit"], axes["scores"]
    for flow, colour in zip(data.read(trees), PALETTE, strict=False):
        sap.plot(times, flow[held_out] / 1000, color=colour, linewidth=0.7)
    sap.set(title=f"The reservoir: sap flow in {len(trees)} trees (l/h)", xticks=[])
    fit.plot(times, data.read([SHOWN])[0, held_out], color=INK, label="weather station")
    estimates = plantrc.predict(training.model, data).read()[SHOWN]
    fit.plot(times, estimates[held_out], color=GREEN, label="read from the trees")
    fit.set(title="Humidity (%), on held-out days", ylim=(0, 125), yticks=[0, 50, 100])
    days = np.unique(times.astype("datetime64[D]"))[1::3]
    fit.set_xticks(days, [f"{day:%d %b}" for day in days.tolist()])
    fit.legend(loc="upper right", ncols=2, borderaxespad=0, borderpad=0)

    places = np.arange(len(scores))
    for shift, colour, label, values in (
        (-0.15, GREEN, "trees", [score.nmse for score in scores]),
        (0.15, GREY, "time of day alone", [score.baselines.clock for score in scores]),
    ):
        drawn = bars.barh(places + shift, np.array(values), 0.28, color=colour, label=label)
        bars.bar_label(drawn, fmt=" %.2f")
    for place, name in enumerate(TASKS.values()):
        bars.text(0.01, place - 0.35, name)
    bars.set(title="Error (NMSE): shorter is better", xlim=(0, 1), ylim=(3.45, -0.65), yticks=[])
    bars.legend(loc="upper right", borderaxespad=0, handlelength=1)
    return figure


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(render_figure(lambda: draw(Path(sys.argv[1])), "png"))
