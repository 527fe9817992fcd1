"""A simulated snapshot camera above a run's plant: ENVI cubes with their references.

It is there to try the path with. Leaves reflect the lamps as the backgrounds do, and also follow the
run's leaf water, transpiration and photosynthesis by amounts that are plausible but not measured.
"""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from plantrc.dataset.daytime import find_light, usual_step_us
from plantrc.dataset.resampling import nearest
from plantrc.dataset.table import Dataset, FloatArray, IntArray
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.extras import require_extra
from plantrc.importers.loading import load_dataset

_CEILING = 4095
_DARK_COUNTS, _DARK_COUNTS_PER_MS, _READ_NOISE_COUNTS, _ELECTRONS_PER_COUNT = 64, 0.2, 2, 8
_EXPOSURES_MS = np.array([5, 10, 20, 40, 80])
_WHITE_COUNTS = 3400
# A faint lamp stays on, so that the night's frames are not empty.
_NIGHT_LIGHT = 0.03
# For each column of a run: the band that follows it, in nm; that band's width; the change per deviation.
_RESPONSES = {
    "leaf_thickness_1": (970, 40, -0.012),
    "transpiration": (850, 90, -0.01),
    "photosynthesis": (531, 20, 0.02),
}
_MOST_VALUES = 2**33


def simulate_camera(
    run: Dataset | Path | str,
    folder: Path | str,
    *,
    period: str = "10m",
    size: int = 32,
    bands: int = 25,
    seed: int = 1,
    on_progress: Callable[[int, int], None] | None = None,
) -> int:
    """Write a frame of `size` by `size` pixels every `period` of `run` into a new `folder`.

    A frame has `bands` wavelengths, and `seed` fixes the scene and the noise. `on_progress` gets the frames
    done and their total. Returns that total.
    """
    require_extra("hyperspectral", "spectral")
    from spectral.io import envi

    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise PlantrcError(f"{folder} is not empty; choose another folder")
    if size < 12 or bands < 8:
        raise PlantrcError("the simulated camera needs a size of at least 12 pixels, and 8 bands")
    data = run if isinstance(run, Dataset) else load_dataset(run)
    time_us, light, responses = _drivers(data, 1000 * parse_duration_ms(period), size * size * bands)
    camera = _Camera(size, bands, seed)

    # An interrupted series must not pass for a whole one.
    scratch = folder.absolute().with_name(f".{folder.absolute().name}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)

    def write(name: str, radiance: FloatArray, exposure_ms: int, **fields: str) -> None:
        header = {"samples": size, "lines": size, "bands": bands, "data type": 12, "interleave": "bip"}
        header |= {"byte order": 0, "wavelength units": "nm", "wavelength": camera.wavelengths_nm.tolist()}
        header |= {"exposure time": exposure_ms, "bit depth": 12, "simulated": "true", **fields}
        envi.write_envi_header(str(scratch / f"{name}.hdr"), header)
        camera.counts(radiance, exposure_ms).astype("<u2").tofile(scratch / f"{name}.raw")

    for exposure_ms in _EXPOSURES_MS[[0, -1]].tolist():
        write(f"dark_{exposure_ms}ms", np.zeros(camera.lamps.shape), exposure_ms)
    write("white", camera.lamps, int(_EXPOSURES_MS[0]))
    for done, (moment_us, level, response) in enumerate(zip(time_us, light, responses, strict=True), 1):
        moment = datetime(1970, 1, 1) + timedelta(microseconds=int(moment_us))
        stamp = (moment if data.utc_offset_s is None else moment.replace(tzinfo=UTC)).isoformat()
        exposure_ms = int(
            _EXPOSURES_MS[max(np.searchsorted(_EXPOSURES_MS, _EXPOSURES_MS[0] / level, "right") - 1, 0)]
        )
        write(
            f"frame_{done:07}", level * camera.radiance(response), exposure_ms, **{"acquisition time": stamp}
        )
        if on_progress:
            on_progress(done, len(time_us))
    scratch.replace(folder)
    return len(time_us)


def _drivers(data: Dataset, period_us: int, n_values: int) -> tuple[IntArray, FloatArray, FloatArray]:
    """Each frame's time, its light as a share of the brightest, and the standardised `_RESPONSES`."""
    inputs = [name for name, column in data.columns.items() if column.role == "input"]
    if not (data.has_time and data.dated and (name := find_light(data, inputs, ()))):
        raise PlantrcError(f"{data.source} needs dates and a column of light, such as par, to take frames by")
    period_us = max(period_us, usual_step_us(data.time_us))
    if (n_frames := int(data.time_us[-1] - data.time_us[0]) // period_us + 1) * n_values > _MOST_VALUES:
        raise PlantrcError(f"{n_frames:,} such frames would take over 16 GB; choose a longer --period")
    rows = np.unique(nearest(data.time_us[0] + period_us * np.arange(n_frames), data.time_us))
    light = data.read([name])[0]
    if not len(rows := rows[~np.isnan(light[rows])]):
        raise PlantrcError(f"{data.source} has no readings of {name}")
    responses = np.zeros((len(rows), len(_RESPONSES)))
    for response, column in zip(responses.T, _RESPONSES, strict=True):
        values = data.read([column])[0, rows] if column in data.columns else np.zeros(len(rows))
        if len(seen := values[~np.isnan(values)]) and seen.std():
            response[:] = np.nan_to_num((values - seen.mean()) / seen.std())
    level = np.maximum(light[rows], 0) / (light[rows].max() or 1)
    return data.time_us[rows], _NIGHT_LIGHT + (1 - _NIGHT_LIGHT) * level, responses


class _Camera:
    """Arrays are (size, size, n_bands), and radiances in counts per ms."""

    def __init__(self, size: int, bands: int, seed: int) -> None:
        self._draws = draws = np.random.default_rng(seed)
        self.wavelengths_nm = nm = np.linspace(450, 980, bands).round(1)
        y, x = (np.mgrid[:size, :size] + 0.5) / size - 0.5
        vignetting = (1 - 0.5 * (x**2 + y**2))[..., None] * draws.normal(1, 0.01, (size, size, bands))
        self.lamps = _WHITE_COUNTS / _EXPOSURES_MS[0] * vignetting * (0.6 + 0.4 * _bump(nm, 620, 150))
        self._dark = draws.normal(_DARK_COUNTS, 2, (size, size, bands))

        is_leaf = np.zeros((size, size), bool)
        for angle in 2 * np.pi * (np.arange(3) / 3 + draws.random()):
            along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
            is_leaf |= ((along - 0.18) / 0.19) ** 2 + (across / 0.12) ** 2 < 1
        leaf = 0.04 + 0.09 * _bump(nm, 550, 35) + 0.46 / (1 + np.exp((715 - nm) / 12))
        wood, plastic = 0.2 + 0.25 * (nm - 450) / 530, np.full(bands, 0.3)
        materials = np.where(is_leaf[..., None], leaf, np.where(x[..., None] < 0, wood, plastic))
        self._reflectance = materials * draws.normal(1, 0.04, (size, size, 1))
        # A glint on a leaf, which saturates in bright light.
        self._reflectance[tuple(draws.choice(np.argwhere(is_leaf)))] += 1.2
        spectra = np.array(
            [change * _bump(nm, centre, width) for centre, width, change in _RESPONSES.values()]
        )
        strengths = is_leaf[..., None, None] * draws.uniform(0.3, 1.7, (size, size, 1, len(spectra)))
        self._sensitivity = strengths * spectra.T

    def radiance(self, responses: FloatArray) -> FloatArray:
        return np.asarray(self.lamps * self._reflectance * (1 + self._sensitivity @ responses))

    def counts(self, radiance: FloatArray, exposure_ms: float) -> FloatArray:
        signal = (radiance + _DARK_COUNTS_PER_MS) * exposure_ms
        noise = np.sqrt(_READ_NOISE_COUNTS**2 + np.abs(signal) / _ELECTRONS_PER_COUNT)
        return np.asarray(np.clip(np.rint(self._draws.normal(self._dark + signal, noise)), 0, _CEILING))


def _bump(wavelengths_nm: FloatArray, centre_nm: float, width_nm: float) -> FloatArray:
    return np.exp(-0.5 * ((wavelengths_nm - centre_nm) / width_nm) ** 2)
