"""The paper's six WorldClim variables, from a table's columns or from GeoTIFFs."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plantrc.dataset.table import FloatArray
from plantrc.errors import PlantrcError
from plantrc.importers.records import Records
from plantrc.traits.extra import require_rasters

# Mean temperature, its seasonality and range; precipitation, its seasonality and range.
VARIABLES = ("bio1", "bio4", "bio7", "bio12", "bio15", "bio13-bio14")
_NUMBERS = (1, 4, 7, 12, 15, 13, 14)
_N_BIOCLIMATIC = 19
_BIO_NAME = re.compile(r"(?<![a-z])bio(?:clim)?[ _.-]?0?(\d{1,2})(?![\d])(?!.*bio)", re.IGNORECASE)
_RANGE_NAMES = ("bio13-bio14", "bio13_minus_bio14", "bio13_14")


def _number(name: str) -> int | None:
    """12 for `bio12`, `BIO_12` and `wc2.1_10m_bio_12`."""
    match = _BIO_NAME.search(name)
    return int(match[1]) if match else None


def _variables(layers: dict[int, FloatArray]) -> FloatArray:
    return np.column_stack([*(layers[number] for number in _NUMBERS[:5]), layers[13] - layers[14]])


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(f"bio{number}" for number in numbers)


def climate_from_columns(records: Records, notices: list[str]) -> FloatArray | None:
    """Shape (n_rows, 6), NaN where missing. None unless the table has them all."""
    difference = records.find(*_RANGE_NAMES)
    layers: dict[int, FloatArray] = {}
    for name in records.names:
        if name != difference and (number := _number(name)) in _NUMBERS:
            assert number is not None
            if number in layers:
                raise PlantrcError(f"{records.source} has two columns for bio{number}; keep one")
            layers[number] = records.numbers(name)
    if difference:
        layers |= {13: records.numbers(difference), 14: np.zeros(records.n_rows)}
    if missing := [number for number in _NUMBERS if number not in layers]:
        if layers:
            notices.append(f"No climate was used, as {records.source} lacks {_listed(missing)}.")
        return None
    return _variables(layers)


def climate_from_rasters(sources: Sequence[Path | str], coordinates: FloatArray) -> FloatArray:
    """`sources` are folders, a file for each variable, or a file with a band for each."""
    require_rasters()
    from plantrc.traits.rasters import open_raster, sample

    bands: dict[int, tuple[Path, int]] = {}
    for source in map(Path, sources):
        files = [source] if source.is_file() else sorted(source.glob("[!.]*"))
        for file in (file for file in files if file == source or file.suffix.lower() in (".tif", ".tiff")):
            with open_raster(file) as raster:
                numbers = [_number(text or "") for text in raster.descriptions]
            if len(numbers) == 1:
                numbers = [_number(file.stem) or numbers[0]]
            elif len(numbers) == _N_BIOCLIMATIC and not any(numbers):
                numbers = list(range(1, _N_BIOCLIMATIC + 1))
            for band, number in enumerate(numbers, 1):
                if number in _NUMBERS and bands.setdefault(number, (file, band)) != (file, band):
                    raise PlantrcError(f"both {bands[number][0]} and {file} hold bio{number}; give only one")
    if missing := [number for number in _NUMBERS if number not in bands]:
        raise PlantrcError(
            f"found no {_listed(missing)} in {', '.join(map(str, sources))}; "
            "files or bands must be named as WorldClim's are, like wc2.1_10m_bio_12.tif"
        )
    return _variables({number: sample(file, band, coordinates) for number, (file, band) in bands.items()})


def noting_gaps(climate: FloatArray, notices: list[str]) -> FloatArray:
    is_unknown = np.isnan(climate).any(axis=1)
    if is_unknown.all():
        raise PlantrcError("no photograph has a climate; each needs a latitude and longitude that it covers")
    if is_unknown.any():
        notices.append(
            f"{is_unknown.sum():,} photographs have no climate, and are predicted from the image alone."
        )
    return climate
