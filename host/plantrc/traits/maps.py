"""Geotagged values as a map: inverse-distance means on a grid in degrees, masked far from any photograph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.traits.extra import require_rasters

EARTH_RADIUS_KM = 6371.0088
DEFAULT_CELL_DEG, DEFAULT_REACH_KM = 0.5, 100.0
FINEST_CELL_DEG, LONGEST_REACH_KM = 0.1, 1000.0
_FEWEST_COMPARED = 3


@dataclass(frozen=True)
class Comparison:
    source: str
    n_cells: int
    pearson: float
    spearman: float


@dataclass(frozen=True)
class TraitMap:
    """Layers cover the globe from north to south and from 180° W eastwards, NaN where masked.

    With `log`, `means` are geometric and `spreads` are in log10 units.
    """

    trait: str
    log: bool
    cell_deg: float
    reach_km: float
    means: FloatArray
    spreads: FloatArray  # the standard deviation of the photographs in reach; NaN for a single one
    counts: IntArray
    n_photographs: int
    comparison: Comparison | None = None
    notices: tuple[str, ...] = ()

    @property
    def latitudes(self) -> FloatArray:
        return 90 - (np.arange(len(self.means)) + 0.5) * self.cell_deg

    @property
    def transform(self) -> Any:
        from rasterio import Affine

        return Affine(self.cell_deg, 0, -180, 0, -self.cell_deg, 90)

    def profile(self) -> list[dict[str, float]]:
        """For each row of cells that has any, their mean and their 10th and 90th percentiles."""
        profile = []
        for latitude, row in zip(self.latitudes, self.means, strict=True):
            if len(values := row[~np.isnan(row)]):
                mean = 10 ** np.log10(values).mean() if self.log else values.mean()
                low, high = np.percentile(values, [10, 90])
                numbers = {"latitude": round(latitude, 6), "mean": mean, "p10": low, "p90": high}
                profile.append({key: float(x) for key, x in numbers.items()} | {"cells": len(values)})
        return profile

    def to_json(self) -> dict[str, Any]:
        return {
            "trait": self.trait,
            "log": self.log,
            "cell_deg": self.cell_deg,
            "reach_km": self.reach_km,
            "photographs": self.n_photographs,
            "cells": int((self.counts > 0).sum()),
            "comparison": self.comparison and vars(self.comparison),
            "profile": self.profile(),
            "notices": list(self.notices),
        }


def grid_values(
    trait: str,
    coordinates: FloatArray,
    values: FloatArray,
    *,
    log: bool = False,
    cell_deg: float = DEFAULT_CELL_DEG,
    reach_km: float = DEFAULT_REACH_KM,
) -> TraitMap:
    """Each cell takes the photographs within `reach_km` of its centre, weighted by inverse squared distance.

    A distance counts as at least half a cell's height, or one photograph by the centre would be the cell.
    """
    if not (FINEST_CELL_DEG <= cell_deg <= 90 and abs(180 / cell_deg - round(180 / cell_deg)) < 1e-6):
        raise PlantrcError(
            f"a cell must be at least {FINEST_CELL_DEG}° and divide 180°, unlike {cell_deg:g}°"
        )
    if not 0 < reach_km <= LONGEST_REACH_KM:
        raise PlantrcError(f"the reach must be above 0 and at most {LONGEST_REACH_KM:g} km")
    n_rows = round(180 / cell_deg)
    shape, cell, reach = (n_rows, 2 * n_rows), np.radians(cell_deg), reach_km / EARTH_RADIUS_KM
    order = np.argsort(coordinates[:, 0])
    latitudes, longitudes = np.radians(coordinates[order]).T
    values = np.log10(values[order]) if log else values[order]
    means, spreads, counts = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, dtype=np.int64)
    for row in range(n_rows):
        latitude = np.pi / 2 - (row + 0.5) * cell
        near = slice(*np.searchsorted(latitudes, [latitude - reach, latitude + reach]))
        if near.start == near.stop:
            continue
        points, columns, angles = _pairs(latitude, latitudes[near], longitudes[near], cell, reach)
        weights, paired = np.maximum(angles, cell / 2) ** -2, values[near][points]
        counts[row] = count = np.bincount(columns, minlength=shape[1])
        total = np.bincount(columns, weights, shape[1])
        np.divide(np.bincount(columns, weights * paired, shape[1]), total, out=means[row], where=count > 0)
        plain = np.bincount(columns, paired, shape[1]) / np.maximum(count, 1)
        squares = np.bincount(columns, (paired - plain[columns]) ** 2, shape[1])
        spreads[row, count > 1] = np.sqrt(squares[count > 1] / (count[count > 1] - 1))
    if not counts.any():
        raise PlantrcError(f"no cell's centre is within {reach_km:g} km of a photograph; use smaller cells")
    return TraitMap(trait, log, cell_deg, reach_km, 10**means if log else means, spreads, counts, len(values))


def _pairs(
    latitude: float, latitudes: FloatArray, longitudes: FloatArray, cell: float, reach: float
) -> tuple[IntArray, IntArray, FloatArray]:
    """Each point and cell of one row that are within `reach`, and the angle between them. All in radians."""
    n_columns = round(2 * np.pi / cell)
    across, cosines = np.sin((latitudes - latitude) / 2) ** 2, np.cos(latitude) * np.cos(latitudes)
    half_widths = 2 * np.arcsin(np.sqrt(np.clip((np.sin(reach / 2) ** 2 - across) / cosines, 0, 1)))
    firsts = np.ceil((longitudes - half_widths + np.pi) / cell - 0.5).astype(np.int64)
    lasts = np.floor((longitudes + half_widths + np.pi) / cell - 0.5).astype(np.int64)
    widths = np.minimum(lasts - firsts + 1, n_columns)
    points = np.repeat(np.arange(len(widths)), widths)
    columns = np.arange(len(points)) + (firsts - widths.cumsum() + widths)[points]
    along = np.sin(((columns + 0.5) * cell - np.pi - longitudes[points]) / 2) ** 2
    return points, columns % n_columns, 2 * np.arcsin(np.sqrt(across[points] + cosines[points] * along))


def compare_with(trait_map: TraitMap, other: Path | str) -> Comparison:
    """Correlations over the cells that both have, once `other` is averaged onto the same grid."""
    require_rasters()
    from scipy.stats import pearsonr, spearmanr

    from plantrc.traits.rasters import averaged_onto

    theirs = averaged_onto(Path(other), trait_map.transform, trait_map.means.shape)
    is_shared = np.isfinite(theirs) & np.isfinite(trait_map.means)
    pair = np.array([trait_map.means[is_shared], theirs[is_shared]])
    if pair.shape[1] < _FEWEST_COMPARED:
        raise PlantrcError(f"{other} and the map share {pair.shape[1]} cells, too few for a correlation")
    if (np.ptp(pair, axis=1) <= 1e-12 * np.abs(pair).max(axis=1)).any():
        raise PlantrcError(f"{other} or the map is the same in all shared cells, so they have no correlation")
    return Comparison(str(other), pair.shape[1], float(pearsonr(*pair)[0]), float(spearmanr(*pair)[0]))
