"""Figures of a camera's state: its masks, its score by the number of pixels, and its weights."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from plantrc.dataset.scene import PLANT_REGION, Scene
from plantrc.report.figures import LARGEST_NMSE_DRAWN
from plantrc.report.layout import add_legend, panels
from plantrc.report.style import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, SKY, Drawings
from plantrc.report.task_panels import for_each_task
from plantrc.study.camera import CameraFindings

_BACKGROUNDS = (RED, BLUE, ORANGE, PINK, SKY)


def camera_drawings(camera: CameraFindings, tasks: Sequence[str], simulated: bool) -> Drawings:
    drawings: Drawings = {"masks": partial(_masks_figure, camera.scene, simulated)}
    wanted = {
        "pixels": (_draw_pixels, camera.by_pixels),
        "weights_by_wavelength": (_draw_spectrum, True),
        "weights_by_place": (_draw_places, camera.scene.plant_pixels),
    }
    return drawings | {
        name: partial(for_each_task, partial(draw, camera), tasks, simulated)
        for name, (draw, is_there) in wanted.items()
        if is_there and tasks
    }


def _show(axes: Axes, scene: Scene, image: np.typing.ArrayLike, **style: object) -> None:
    """In the frames' own pixel coordinates."""
    height, width = np.multiply(np.shape(image), scene.stride) - 0.5
    axes.imshow(image, extent=(-0.5, width, height, -0.5), interpolation="none", **style)  # type: ignore[arg-type]


def _masks_figure(scene: Scene, simulated: bool) -> Figure:
    regions = scene.unpacked(scene.regions)
    n_backgrounds = max(int(regions.max()) - PLANT_REGION, 0)
    colours = {"plant": GREEN} | {
        f"background {index + 1 if n_backgrounds > 1 else ''}": _BACKGROUNDS[index % len(_BACKGROUNDS)]
        for index in range(n_backgrounds)
    }
    figure, [[plain, masked]] = panels(simulated, [3.2], 2, legend=[*colours, "sampled pixel"])
    for axes, title in ((plain, "mean of the bands"), (masked, "masks")):
        _show(axes, scene, scene.unpacked(scene.picture), cmap="gray")
        axes.set_title(title)
    palette = ListedColormap(list(colours.values()))
    _show(
        masked,
        scene,
        np.ma.masked_equal(regions, 0),
        cmap=palette,
        vmin=0.5,
        vmax=len(colours) + 0.5,
        alpha=0.6,
    )
    handles: dict[str, object] = {name: Patch(color=colour, alpha=0.6) for name, colour in colours.items()}
    if scene.plant_pixels:
        x, y = np.transpose([*scene.plant_pixels, *scene.background_pixels])
        handles["sampled pixel"] = masked.scatter(x, y, s=4, color=INK, linewidths=0)
    add_legend(figure, handles)
    return figure


def _draw_pixels(camera: CameraFindings, axes: Axes, task: str) -> None:
    rows = [row for row in camera.by_pixels if row["task"] == task]
    for field, colour in (("nmse", GREEN), ("control", RED)):
        nmse = np.minimum(np.array([row[field] for row in rows], float), LARGEST_NMSE_DRAWN)
        axes.plot([row["pixels"] for row in rows], nmse, "o-", color=colour, markersize=3, clip_on=False)
    axes.set(xscale="log", xlabel="pixels", ylabel="NMSE", ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def _draw_spectrum(camera: CameraFindings, axes: Axes, task: str) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.plot(camera.scene.bands, camera.by_wavelength(task), color=GREEN)
    axes.set_xlabel("wavelength (nm)" if camera.scene.has_wavelengths else "band")


def _draw_places(camera: CameraFindings, axes: Axes, task: str) -> None:
    scene = camera.scene
    _show(axes, scene, scene.unpacked(scene.picture), cmap="gray", alpha=0.3)
    x, y = np.transpose(scene.plant_pixels)
    size = np.clip(2000 / len(x), 3, 14)
    axes.scatter(x, y, s=size, c=camera.by_place(task), cmap="viridis_r", linewidths=0)
    axes.set(xticks=[], yticks=[])
