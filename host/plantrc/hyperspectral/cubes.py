"""One cube, from an ENVI header with its data file or from a multi-band TIFF."""

import json
import math
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantrc.errors import PlantrcError
from plantrc.extras import require_extra

TIFF_SUFFIXES = (".tif", ".tiff")
CUBE_SUFFIXES = (".hdr", *TIFF_SUFFIXES)
MOST_VALUES = 2**31

_DATA_SUFFIXES = ("", ".raw", ".img", ".dat", ".bin", ".bil", ".bip", ".bsq", ".hyspex", ".cube")
# The order in the file of line, sample and band.
_AXES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
_EXPOSURE_KEYS = ("exposure time", "exposure", "integration time", "tint", "shutter")
_EXPOSURE_KEY = re.compile(rf"(?:{'|'.join(_EXPOSURE_KEYS)})(?: (ms|us|s))?")
_NUMBER_AND_UNIT = re.compile(r"([\d.e+-]+) ?(ms|us|µs|s)?")
_MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "µs": 1e-3}
_TIME_KEYS = ("acquisition time", "timestamp", "time")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?")
_WRITTEN_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)[Tt_ -]{0,2}(\d\d)[-_.:h]?(\d\d)"
    r"(?:[-_.:m]?(\d\d)(?:\.(\d{1,6})|[_-]?(\d{3})(?=Z?$))?)?(Z|\+\d\d:?\d\d)?(?!\d)"
)
_UNIX_TIME = re.compile(r"(?<!\d)1\d{9}(?:\d{3}|\.\d+)?(?!\d)")
# No camera sees below this many nanometres, so smaller wavelengths are in micrometres.
_SHORTEST_NM = 100


@dataclass(frozen=True)
class Cube:
    """`counts` has shape (height, width, n_bands), and stays on disk where the format allows.

    `time` is as the file writes it. `ceiling` is the count at which the file says that the sensor saturates,
    and `no_data` the one that marks a missing value.
    """

    path: Path
    counts: NDArray[Any]
    wavelengths_nm: tuple[float, ...] = ()
    exposure_ms: float | None = None
    time: str | None = None
    ceiling: float | None = None
    no_data: float | None = None
    simulated: bool = False
    notices: tuple[str, ...] = ()


def read_cube(path: Path | str) -> Cube:
    """An ENVI cube, by its header, or a TIFF."""
    path = Path(path)
    try:
        return _read_tiff(path) if path.suffix.lower() in TIFF_SUFFIXES else _read_envi(path)
    except OSError as error:
        raise PlantrcError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    except KeyError as error:
        raise PlantrcError(f"{path} does not give its {error.args[0]}") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise PlantrcError(f"cannot read {path} as a cube: {error}") from error


def _read_envi(path: Path) -> Cube:
    require_extra("hyperspectral", "spectral")
    from spectral.io import envi

    try:
        with warnings.catch_warnings(action="ignore"):  # it warns of capitals in the names
            header = _plain_keys(envi.read_envi_header(str(path)))
    except (envi.EnviException, UnicodeError) as error:
        raise PlantrcError(f"{path} is not an ENVI header in UTF-8 that can be read: {error}") from error
    shape = tuple(int(header[key]) for key in ("lines", "samples", "bands"))
    _check_shape(shape)
    kind, interleave = str(header["data type"]), str(header["interleave"]).lower()
    if np.dtype(envi.envi_to_dtype.get(kind, complex)).kind == "c" or interleave not in _AXES:
        raise ValueError(f"data type {kind} with interleave {interleave} is not supported")
    order = {"0": "<", "1": ">"}.get(str(header.get("byte order", "0")))
    if order is None:
        raise ValueError("its byte order is neither 0 nor 1")
    dtype, offset = (
        np.dtype(envi.envi_to_dtype[kind]).newbyteorder(order),
        int(header.get("header offset", 0)),
    )
    data = _data_file(path)
    if (size := data.stat().st_size) != (wanted := offset + math.prod(shape) * dtype.itemsize):
        raise PlantrcError(f"{data} has {size:,} bytes, but its header describes {wanted:,}")
    axes = _AXES[interleave]
    stored = np.asarray(np.memmap(data, dtype, "r", offset, tuple(shape[axis] for axis in axes)))
    notices: tuple[str, ...] = ()
    if "byte order" not in header and dtype.itemsize > 1:
        notices = ("the header gives no byte order, so it is read as little-endian",)
    return _described(path, stored.transpose(np.argsort(axes)), header, notices)


def _data_file(header: Path) -> Path:
    for suffix in (*_DATA_SUFFIXES, *map(str.upper, _DATA_SUFFIXES)):
        if (path := header.with_name(header.stem + suffix)).is_file():
            return path
    raise PlantrcError(f"{header} has no data file beside it, such as {header.stem}.raw")


def _read_tiff(path: Path) -> Cube:
    require_extra("hyperspectral", "tifffile")
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            series, page = file.series[0], file.pages.first
            _check_shape(series.shape)
            tags, text = {tag.name: tag.value for tag in page.tags}, page.description
            if len(file.series) > 1 and all(each.shape == series.shape for each in file.series):
                _check_shape((len(file.series), *series.shape))
                counts, axes = np.array([each.asarray() for each in file.series]), "I" + series.axes
            else:
                counts, axes = series.asarray(), series.axes
    except (OSError, PlantrcError):
        raise
    except Exception as error:  # each decoder has errors of its own
        raise ValueError(error) from error
    if counts.ndim > 3 or not {"X", "Y"} <= set(axes) or counts.dtype.kind not in "buif":
        raise ValueError(f"it holds {counts.dtype} of shape {counts.shape}, not one picture in several bands")
    counts = np.atleast_3d(np.moveaxis(counts, (axes.index("Y"), axes.index("X")), (0, 1)))
    header: dict[str, Any] = {"no data": tags.get("GDAL_NODATA"), "tiff time": tags.get("DateTime")}
    if exposure := tags.get("ExposureTime") or tags.get("ExifTag", {}).get("ExposureTime"):
        header["exposure time s"] = exposure[0] / exposure[1] if exposure[1] else 0
    return _described(path, counts, header | _plain_keys(_fields_of(text)), ())


def _fields_of(description: str) -> Mapping[str, Any]:
    """JSON, as tifffile writes it, or lines of `name = value`."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(description), dict):
            return fields
    return dict(line.split("=", 1) for line in description.splitlines() if "=" in line)


def _check_shape(shape: tuple[int, ...]) -> None:
    if min(shape) < 1 or math.prod(shape) > MOST_VALUES:
        raise ValueError(f"its size is {' × '.join(map(str, shape))}; the limit is {MOST_VALUES:,} values")


def _plain_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {" ".join(re.findall(r"[a-z\d]+", key.lower())): value for key, value in fields.items()}


def _described(path: Path, counts: NDArray[Any], header: Mapping[str, Any], notices: tuple[str, ...]) -> Cube:
    listed = header.get("wavelength", header.get("wavelengths", ()))
    listed = re.split(r"[\s,{}\[\]]+", listed) if isinstance(listed, str) else listed
    wavelengths = [float(each) for each in listed if each != ""]
    if wavelengths and len(wavelengths) != counts.shape[2]:
        raise ValueError(f"it lists {len(wavelengths)} wavelengths for {counts.shape[2]} bands")
    if not all(0 < each < math.inf for each in wavelengths):
        raise ValueError("a wavelength is not a positive number")
    to_nm = 1000 if wavelengths and max(wavelengths) < _SHORTEST_NM else 1
    ceiling = _text(header, "ceiling", "saturation")
    bits, no_data = _text(header, "bit depth"), _text(header, "data ignore value", "no data")
    return Cube(
        path,
        counts,
        tuple(round(each * to_nm, 6) for each in wavelengths),
        _exposure_ms(header),
        # A TIFF's own date is often that of saving, so it yields to one in the file's name.
        _time(header) or _time_in(path.stem) or _time_in(_text(header, "tiff time")),
        float(ceiling) if ceiling else 2 ** float(bits) - 1 if bits else None,
        float(no_data) if no_data else None,
        _text(header, "simulated").lower() == "true",
        notices,
    )


def _text(header: Mapping[str, Any], *keys: str) -> str:
    """The first of the fields that is there; empty if none is."""
    value = next((header[key] for key in keys if header.get(key) is not None), "")
    return str(value[0] if isinstance(value, list) and len(value) == 1 else value).strip()


def _exposure_ms(header: Mapping[str, Any]) -> float | None:
    for key in header:
        if (named := _EXPOSURE_KEY.fullmatch(key)) and (text := _text(header, key).lower()):
            if not (found := _NUMBER_AND_UNIT.fullmatch(text)) or not 0 < float(found[1]) < math.inf:
                raise ValueError(f"its {key} is {text[:40]!r}, which is no time above zero")
            return float(found[1]) * _MS_PER_UNIT[found[2] or named[1] or "ms"]
    return None


def _time(header: Mapping[str, Any]) -> str | None:
    time = _text(header, *_TIME_KEYS)
    if _TIME_OF_DAY.fullmatch(time):
        date = _text(header, "acquisition date", "date")
        return f"{date} {time}" if date else None
    return time or None


def _time_in(name: str) -> str | None:
    if found := _WRITTEN_TIME.search(name):
        year, month, day, hour, minute, second, fraction, milliseconds, zone = found.groups("")
        fraction = (fraction or milliseconds).ljust(6, "0")
        return f"{year}-{month}-{day}T{hour}:{minute}:{second or '00'}.{fraction}{zone}"
    return found[0] if (found := _UNIX_TIME.search(name)) else None
