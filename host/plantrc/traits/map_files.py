"""A trait map as a GeoTIFF and as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from plantrc.errors import PlantrcError
from plantrc.files import atomic_write, refuse_to_overwrite
from plantrc.report.style import GREEN, WIDTH_IN, render_figure, short_label
from plantrc.traits.extra import require_rasters
from plantrc.traits.maps import TraitMap
from plantrc.traits.report import plain_log_ticks

_MARGIN_CELLS = 4


def map_paths(output: Path | str) -> tuple[Path, Path]:
    """The GeoTIFF and the picture beside it."""
    if Path(output).suffix.lower() not in (".tif", ".tiff"):
        raise PlantrcError(f"a map is written as a GeoTIFF; name the file {Path(output).with_suffix('.tif')}")
    return Path(output), Path(output).with_suffix(".png")


def write_trait_map(trait_map: TraitMap, path: Path | str, *, overwrite: bool = False) -> tuple[Path, Path]:
    """A GeoTIFF at `path` and a PNG beside it. Returns both paths."""
    require_rasters()
    import rasterio

    from plantrc.traits.rasters import DEGREES

    geotiff, picture = map_paths(path)
    for each in (geotiff, picture):
        refuse_to_overwrite(each, overwrite)
    image = render_figure(lambda: _figure(trait_map), "png")
    counts = np.where(trait_map.counts > 0, trait_map.counts, np.nan)
    layers = np.array([trait_map.means, trait_map.spreads, counts], dtype=np.float32)
    form = dict(zip(("count", "height", "width"), layers.shape, strict=True))
    place = {"crs": DEGREES, "transform": trait_map.transform}
    with (
        atomic_write(geotiff) as scratch,
        rasterio.open(
            scratch, "w", "GTiff", dtype="float32", nodata=np.nan, compress="deflate", **form, **place
        ) as raster,
    ):
        raster.write(layers)
        raster.descriptions = (trait_map.trait, _spread_label(trait_map), "photographs in reach")
        raster.update_tags(plantrc_map_version=1, reach_km=trait_map.reach_km)
    with atomic_write(picture) as scratch:
        scratch.write_bytes(image)
    return geotiff, picture


def _spread_label(trait_map: TraitMap) -> str:
    return "standard deviation" + " of log10" * trait_map.log


def _figure(trait_map: TraitMap) -> Figure:
    rows, columns = (np.flatnonzero(trait_map.counts.any(axis=axis)) for axis in (1, 0))
    cell, name = trait_map.cell_deg, short_label(trait_map.trait)
    south, north = np.clip(
        90 - cell * np.array([rows[-1] + 1 + _MARGIN_CELLS, rows[0] - _MARGIN_CELLS]), -90, 90
    )
    west, east = np.clip(
        cell * np.array([columns[0] - _MARGIN_CELLS, columns[-1] + 1 + _MARGIN_CELLS]) - 180, -180, 180
    )
    height_in = float(np.clip(0.65 * WIDTH_IN * (north - south) / (east - west), 2, 4.5))
    figure = Figure((WIDTH_IN, 2 * height_in + 1.2), dpi=150, layout="constrained")
    (means, profile), (spreads, cover) = figure.subplots(2, 2, sharey=True, width_ratios=(4, 1))
    kind = "geometric mean" if trait_map.log else "mean"
    titles = f"{name}: {kind} within {trait_map.reach_km:g} km", f"Spread: {_spread_label(trait_map)}"
    layers = (
        (means, trait_map.means, "viridis", LogNorm() if trait_map.log else Normalize()),
        (spreads, trait_map.spreads, "magma", Normalize(0, np.nan_to_num(trait_map.spreads).max() or 1)),
    )
    scales = []
    for title, (axes, layer, colours, norm) in zip(titles, layers, strict=True):
        shown = axes.imshow(
            layer, colours, norm, extent=(-180, 180, -90, 90), aspect="auto", interpolation="nearest"
        )
        axes.set(xlim=(west, east), ylim=(south, north), title=title, facecolor="#EEEEEE")
        axes.set(xlabel="longitude (°)", ylabel="latitude (°)")
        scales.append(figure.colorbar(shown, ax=axes, pad=0.01).ax.yaxis)
    by_latitude = {row["latitude"]: row for row in trait_map.profile()}
    middle, low, high, n_cells = (
        [by_latitude.get(round(latitude, 6), {}).get(key, np.nan) for latitude in trait_map.latitudes]
        for key in ("mean", "p10", "p90", "cells")
    )
    profile.fill_betweenx(trait_map.latitudes, low, high, color=GREEN, alpha=0.25, linewidth=0)
    profile.plot(middle, trait_map.latitudes, color=GREEN)
    profile.set(title="By latitude, 10-90 %", xlabel=name, xscale="log" if trait_map.log else "linear")
    if trait_map.log:
        plain_log_ticks(scales[0], *means.images[0].get_clim())
        plain_log_ticks(profile.xaxis, *profile.get_xlim())
    cover.fill_betweenx(trait_map.latitudes, 0, np.nan_to_num(n_cells), color=GREEN, step="mid", linewidth=0)
    cover.set(title="Cells with a value", xlabel="cells")
    if comparison := trait_map.comparison:
        other = short_label(Path(comparison.source).name)
        figure.supxlabel(
            f"Against {other}: r = {comparison.pearson:.2f} over {comparison.n_cells:,} cells", fontsize=9
        )
    return figure
