"""A schedule as a picture."""

from pathlib import Path
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plantrc.durations import DAY_MS, HOUR_MS
from plantrc.errors import PlantrcError
from plantrc.files import atomic_write, refuse_to_overwrite
from plantrc.report.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    WIDTH_IN,
    ImageFormat,
    render_figure,
    short_label,
)
from plantrc.schedule.arguments import RigSource, ScheduleSource, as_rig, as_schedule
from plantrc.schedule.summary import Profile

_PANEL_HEIGHT_IN = 1.3
_MOST_PAIRS = 6
_COLOURS = {"temperature": RED, "humidity": BLUE, "light": ORANGE}


def plot_schedule(
    schedule: ScheduleSource, rig: RigSource, path: Path | str, *, overwrite: bool = False
) -> None:
    """Setpoints, VPD, daily light and lagged correlations, in the format that the file's name ends in."""
    path = Path(path)
    image_format = next((name for name in get_args(ImageFormat) if path.suffix.lower() == f".{name}"), None)
    if image_format is None:
        raise PlantrcError(f"{path}: a picture's name must end in .png, .svg or .pdf")
    refuse_to_overwrite(path, overwrite)
    profile = Profile(as_schedule(schedule), as_rig(rig))
    image = render_figure(lambda: _draw(profile), image_format)
    with atomic_write(path) as scratch:
        scratch.write_bytes(image)


def _draw(profile: Profile) -> Figure:
    lamps = ["each light"] * (len(profile.lights) > 1)
    names = [*lamps, *profile.signals, *["VPD"] * (profile.vpd_kpa is not None)]
    figure = Figure(figsize=(WIDTH_IN, _PANEL_HEIGHT_IN * (len(names) + 2)), layout="constrained")
    mosaic: Any = [*([name] * 3 for name in names), ["daily light", "by lag", "by lag"]]
    axes = figure.subplot_mosaic(mosaic, height_ratios=[1] * len(names) + [1.5])
    unit_ms, unit = (DAY_MS, "Days") if profile.timeline.end_ms > 2 * DAY_MS else (HOUR_MS, "Hours")
    times = profile.times_ms / unit_ms
    if lamps:
        shares = [
            profile.values[name] / (profile.rig.outputs[name].limits[1] or 1) for name in profile.lights
        ]
        extent = (times[0], times[-1], len(shares) + 0.5, 0.5)
        axes[lamps[0]].imshow(shares, aspect="auto", cmap="Oranges", extent=extent, interpolation="nearest")
        axes[lamps[0]].set_title(f"{profile.lights[0]} (top) to {profile.lights[-1]}; darker is more light")
        axes[lamps[0]].yaxis.set_major_locator(MaxNLocator(4, integer=True))
    for name, values in profile.signals.items():
        controls = profile.rig.outputs[name].controls if name in profile.rig.outputs else "light"
        axes[name].plot(times, values, color=_COLOURS.get(controls or "", GREY), drawstyle="steps-post")
        axes[name].set_title(short_label(name, profile.unit(name)))
    if profile.vpd_kpa is not None:
        axes["VPD"].plot(times, profile.vpd_kpa, color=GREEN, drawstyle="steps-post")
        axes["VPD"].set_title("VPD (kPa)" + "; the dashed line is the plant's cap" * bool(profile.rig.plant))
        if profile.rig.plant:
            axes["VPD"].axhline(profile.rig.plant.max_vpd_kpa, color=GREY, linestyle="--")
    for name in names:
        axes[name].set_xlim(profile.timeline.start_ms / unit_ms, profile.timeline.end_ms / unit_ms)
    axes[names[-1]].set_xlabel(f"{unit} since the first midnight")
    _draw_daily_light(axes["daily light"], profile)
    _draw_correlations(axes["by lag"], profile)
    return figure


def _draw_daily_light(axes: Axes, profile: Profile) -> None:
    axes.set_title("Daily light integral (mol/m²)")
    if light := profile.daily_light_mol_m2():
        axes.bar(list(light), list(light.values()), color=ORANGE)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        axes.set_xlabel("Day")
    else:
        _explain(axes, "needs a whole day, and\npar_per_unit in the rig")


def _draw_correlations(axes: Axes, profile: Profile) -> None:
    axes.set_title("Correlation without the daily pattern; the band is ±0.1")
    lags_s, curves = profile.correlograms()
    if not curves:
        _explain(axes, "no two outputs vary beyond their daily pattern")
        return
    strongest = sorted(curves, key=lambda pair: -np.abs(curves[pair]).max())[:_MOST_PAIRS]
    axes.axhspan(-0.1, 0.1, color=GREY, alpha=0.15, linewidth=0)
    for pair, colour in zip(strongest, PALETTE, strict=False):
        axes.plot(lags_s / 3600, curves[pair], color=colour, label=", ".join(map(short_label, pair)))
    reach = max(0.2, 1.5 * np.abs(curves[strongest[0]]).max())
    axes.set(xlabel="Hours by which the second follows the first", ylim=(-reach, reach))
    axes.legend(ncols=3, loc="upper center", fontsize=8, borderpad=0)


def _explain(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
