"""Invented field trials whose drivers are known, to check the models and to try the commands."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from plantrc.dataset.table import FloatArray
from plantrc.files import refuse_to_overwrite, write_text
from plantrc.flowering.meteorology import SUNSET_DEG, day_length_h

_N_DAYS = 170
_N_MARKERS, _N_FAMILIES = 120, 12
_LINE_SD = 0.08
# The mean, and the standard deviation between environments, of the columns that do not follow the season.
_CLIMATE = {
    "rain_mm": (3, 1),
    "srad_mj": (20, 3),
    "rh_pct": (65, 8),
    "wind_ms": (2.5, 0.5),
    "pressure_kpa": (98, 2),
}


@dataclass(frozen=True)
class SyntheticTrial:
    observations: pd.DataFrame
    weather: pd.DataFrame
    environments: pd.DataFrame
    markers: pd.DataFrame

    def write(self, folder: Path | str, *, overwrite: bool = False) -> dict[str, Path]:
        """One CSV file for each table, by the names that `read_flowering_tables` takes."""
        paths = {name: Path(folder) / f"{name}.csv" for name in vars(self)}
        for path in paths.values():
            refuse_to_overwrite(path, overwrite)
        for name, table in vars(self).items():
            write_text(paths[name], table.to_csv(index=False))
        return paths


def simulate_trial(
    n_environments: int = 20,
    n_lines: int = 40,
    *,
    lines_per_environment: int | None = None,
    effects: Mapping[str, float] | None = None,
    thermal: bool = True,
    environment_sd: float = 0.02,
    holes: float = 0.0,
    seed: int = 0,
) -> SyntheticTrial:
    """Spring sowings in both hemispheres, of a crop with a base of 7 °C and an optimum of 28 °C.

    `effects` gives the change in log rate for a standard deviation of `rain_mm`, `srad_mj` or `rh_pct`, or
    for an hour of `daylength_h`. `environment_sd` is the share of the need that no weather explains, and
    `holes` the share of weather cells that are missing. Each environment grows `lines_per_environment` of
    the lines, or all. Without `thermal`, temperature has no effect. The same `seed` gives the same trial.
    """
    generator = np.random.default_rng(seed)
    lines = np.array([f"L{line + 1}" for line in range(n_lines)])
    frequencies = generator.uniform(0.1, 0.9, (_N_FAMILIES, _N_MARKERS))
    codes = generator.binomial(2, frequencies[generator.integers(_N_FAMILIES, size=n_lines)]) - 1
    lateness = (codes - codes.mean(axis=0)) @ generator.normal(size=_N_MARKERS)
    lateness *= _LINE_SD / max(lateness.std(), 1e-9)

    observations, weathers, environments = [], [], []
    for index in range(n_environments):
        name, year, is_south = f"E{index + 1}", 2015 + index % 4, index % 3 == 2
        latitude_deg = round(generator.uniform(15, 52), 2) * (-1 if is_south else 1)
        sowing = np.datetime64(f"{year}-{'10' if is_south else '04'}-01") + generator.integers(60)
        dates = sowing + np.arange(_N_DAYS)
        weather = _weather(generator)
        anomalies = {column: (weather[column] - mean) / sd for column, (mean, sd) in _CLIMATE.items()}
        anomalies["daylength_h"] = day_length_h(dates, latitude_deg, SUNSET_DEG) - 14
        rate = np.clip(weather["tmean_c"], 7, 28) - 7 + 1e-9 if thermal else np.full(_N_DAYS, 13.0)
        for column, effect in (effects or {}).items():
            rate = rate * np.exp(effect * anomalies[column])

        grown = np.sort(generator.permutation(n_lines)[:lines_per_environment])
        needs = 850 * np.exp(lateness[grown] + generator.normal(0, environment_sd))
        days = np.interp(needs, rate.cumsum(), np.arange(_N_DAYS) + 1) + generator.normal(0, 1.2, len(grown))
        plots = {
            "env": name,
            "genotype": lines[grown],
            "sowing_date": str(sowing),
            "days_to_flower": days.round(),
        }
        observations.append(pd.DataFrame(plots))
        table = pd.DataFrame(weather).round(2).mask(generator.random((_N_DAYS, len(weather))) < holes)
        weathers.append(pd.DataFrame({"env": name, "date": dates.astype(str)}).join(table))
        environments.append({"env": name, "year": year, "lat": latitude_deg, "sowing_date": str(sowing)})
    markers = pd.DataFrame({"genotype": lines}).join(pd.DataFrame(codes).add_prefix("m"))
    return SyntheticTrial(
        pd.concat(observations, ignore_index=True),
        pd.concat(weathers, ignore_index=True),
        pd.DataFrame(environments),
        markers,
    )


def _weather(generator: np.random.Generator) -> dict[str, FloatArray]:
    def spells(sd: float) -> FloatArray:
        return np.asarray(lfilter([0.7 * sd], [1, -0.7], generator.normal(size=_N_DAYS)))

    season_c = 6 * np.sin(np.pi * np.arange(_N_DAYS) / 200) - 4
    tmean_c = generator.uniform(16, 25) + season_c + spells(2.5)
    swing_c = np.maximum(generator.uniform(3.5, 7) + spells(1), 0.5)
    weather = {"tmin_c": tmean_c - swing_c, "tmax_c": tmean_c + swing_c, "tmean_c": tmean_c}
    for column, (mean, sd) in _CLIMATE.items():
        weather[column] = np.maximum(generator.normal(mean, sd) + spells(sd / 2), 0)
    weather["rh_pct"] = np.minimum(weather["rh_pct"], 100)
    return weather
