"""A chamber's climate as daily weather, from a run or from a schedule's setpoints."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from plantrc.dataset.daytime import DAY_US, MINUTE_US, SECOND_US, find_light, local_midnight_us
from plantrc.dataset.glitches import find_glitches, without_glitches
from plantrc.dataset.selection import list_names, match_columns
from plantrc.dataset.table import Dataset, FloatArray, is_present
from plantrc.errors import PlantrcError
from plantrc.flowering.tables import MAX_DAYS
from plantrc.flowering.weather import COLUMNS, DATE, EVERYWHERE, Series, Weather
from plantrc.importers.loading import load_dataset
from plantrc.importers.records import read_records

_BIN_US = 5 * MINUTE_US
_HOURS = 24
_FEWEST_HOURS = 20
_DAYS_REPEATED = 7
_DARK_SHARE = 0.02
_DARK_PAR = 3.0  # µmol/m²/s, above a sensor's noise
_PAR_UMOL_PER_J = 2.05  # of sunlight: 45 % is PAR, at 4.57 µmol/J
_TEMPERATURE = re.compile(r"^(air_?)?temp(erature)?(_c)?$|^t_?air", re.IGNORECASE)
_PAR = re.compile(r"mol|^(par|ppfd?)(?![a-z])", re.IGNORECASE)  # in the unit, or else in the name
_HUMIDITY = re.compile(r"^(air_|relative_)?humidity|^rh(?![a-z])", re.IGNORECASE)


def kind_of_weather(path: Path, **reading: Any) -> Literal["daily", "schedule", "run"]:
    """What a file or folder holds. A table with times of day and no daily temperatures is a chamber's."""
    if path.is_dir():
        return "run"
    records = read_records(path, header_has=(*DATE, "time"), **reading)
    daily = (alias for name in ("tmin_c", "tmean_c") for alias in (name, *COLUMNS[name].aliases))
    if records.find(*daily) or not records.find("time"):
        return "daily"
    return "schedule" if records.find("day", "action") else "run"


def chamber_weather(
    data: Dataset | Path | str,
    *,
    temperature: str | None = None,
    light: str | None = None,
    humidity: str | None = None,
) -> Weather:
    """Daily weather from a run or a logger's table.

    `temperature`, `light` and `humidity` name its columns; left out, they are found by name, among the
    inputs first. Day length is the time for which there is light. A day needs readings in 20 of its hours.
    """
    data = data if isinstance(data, Dataset) else load_dataset(data)
    if not data.has_time:
        raise PlantrcError(f"{data.source} has no times, so its days cannot be told apart")
    inputs = [name for name, column in data.columns.items() if column.role == "input"]
    temperature = _column(data, temperature, "--temperature", inputs, _TEMPERATURE)
    humidity = _column(data, humidity, "--humidity", inputs, _HUMIDITY)
    light = match_columns(data, light, "--light")[0] if light else find_light(data, inputs, ())
    for name, option in ((temperature, "temperature"), (light, "light")):
        if name is None:
            raise PlantrcError(
                f"which column of {data.source} is the {option}? Name one of {list_names(data.columns)} "
                f"with --{option}"
            )
    assert temperature and light

    glitches = find_glitches(data, list(filter(None, (temperature, humidity))), np.ones(data.n_rows, bool))
    data = without_glitches(data, glitches.limits)
    hourly_c = _mean(_binned(data, temperature))
    limits = COLUMNS["tmax_c"]
    if (np.abs(hourly_c) > limits.highest).sum() > np.isfinite(hourly_c).sum() / 2:
        raise PlantrcError(f"{temperature} in {data.source} is not an air temperature in °C")
    hourly_c[np.abs(hourly_c) > limits.highest] = np.nan
    columns = {
        "tmin_c": np.fmin.reduce(hourly_c, axis=1),
        "tmax_c": np.fmax.reduce(hourly_c, axis=1),
        "tmean_c": _mean(hourly_c),
    }
    columns = {name: _if_whole(values, hourly_c) for name, values in columns.items()}
    columns |= _light_columns(_binned(data, light), bool(_PAR.search(data.columns[light].unit or light)))
    if humidity:
        hourly_pct = _mean(_binned(data, humidity))
        columns["rh_pct"] = _if_whole(_mean(hourly_pct), hourly_pct)
    if np.isnan(columns["tmean_c"]).all():
        raise PlantrcError(
            f"{data.source} has no day with {temperature} in at least {_FEWEST_HOURS} of its hours"
        )

    first = np.datetime64((local_midnight_us(data) + (data.utc_offset_s or 0) * SECOND_US) // DAY_US, "D")
    series = Series(first + np.arange(len(hourly_c)), columns)
    notices = (*data.notices, *glitches.notices)
    return Weather(data.source, (EVERYWHERE,), {EVERYWHERE: series}, True, data.simulated, notices)


def continue_programme(drivers: FloatArray) -> FloatArray:
    """Give each unknown day the mean of the last week that is known; before the first, that day's."""
    filled = drivers.copy()
    for values in filled.T:
        known, unknown = np.flatnonzero(np.isfinite(values)), np.flatnonzero(np.isnan(values))
        if len(known):
            sums = np.concatenate([[0], values[known].cumsum()])
            stop = np.maximum(np.searchsorted(known, unknown), 1)
            start = np.maximum(stop - _DAYS_REPEATED, 0)
            values[unknown] = (sums[stop] - sums[start]) / (stop - start)
    return filled


def _column(
    data: Dataset, stated: str | None, option: str, inputs: Sequence[str], pattern: re.Pattern[str]
) -> str | None:
    if stated:
        return match_columns(data, stated, option)[0]
    return next((name for name in (*inputs, *data.columns) if pattern.search(name)), None)


def _binned(data: Dataset, name: str) -> FloatArray:
    """Means with shape (n_days, hours, bins of an hour), NaN where there is no reading."""
    midnight_us = local_midnight_us(data)
    n_days = (int(data.time_us[-1]) - midnight_us) // DAY_US + 1
    if n_days > 10 * MAX_DAYS:
        raise PlantrcError(f"{data.source} spans {n_days:,} days; the limit is {10 * MAX_DAYS:,}")
    sums, counts = np.zeros((2, n_days * DAY_US // _BIN_US))
    for rows, (values,) in data.chunks([name]):
        present = is_present(values)
        bins = (data.time_us[rows][present] - midnight_us) // _BIN_US
        sums += np.bincount(bins, values[present], len(sums))
        counts += np.bincount(bins, minlength=len(sums))
    return np.asarray(sums / np.where(counts, counts, np.nan)).reshape(n_days, _HOURS, -1)


def _mean(values: FloatArray) -> FloatArray:
    """Over the last axis, of what is not NaN."""
    counts = np.isfinite(values).sum(axis=-1)
    return np.asarray(np.nansum(values, axis=-1) / np.where(counts, counts, np.nan))


def _if_whole(daily: FloatArray, hourly: FloatArray) -> FloatArray:
    return np.where(np.isfinite(hourly).sum(axis=1) >= _FEWEST_HOURS, daily, np.nan)


def _light_columns(light: FloatArray, is_par: bool) -> dict[str, FloatArray]:
    hourly = _mean(light)
    dark = np.maximum(_DARK_SHARE * np.fmax.reduce(hourly, axis=1), _DARK_PAR * is_par)[:, None, None]
    lit = _mean(np.where(np.isnan(light), np.nan, light > dark))
    columns = {"daylength_h": _HOURS * _mean(lit)}
    if is_par:
        columns["srad_mj"] = np.maximum(_mean(hourly), 0) / _PAR_UMOL_PER_J * DAY_US / SECOND_US / 1e6
    return {name: _if_whole(values, hourly) for name, values in columns.items()}
