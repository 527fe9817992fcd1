"""Photographs as phones save them, read upright and at the size that a network takes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from plantrc.errors import PlantrcError

# Phones reach 200 megapixels, a little more than Pillow allows.
MAX_PIXELS = 256_000_000
# Named, so that no file is handed to an outside program, as PostScript would be.
_FORMATS = ("JPEG", "PNG", "HEIF", "TIFF", "WEBP", "AVIF", "BMP", "GIF")

register_heif_opener()
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)


@dataclass(frozen=True)
class Tags:
    """What the camera noted. `time` is ISO 8601, with an offset if the camera gave one."""

    time: str = ""
    latitude: float = float("nan")
    longitude: float = float("nan")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise PlantrcError(f"{path} has more than {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise PlantrcError(f"{path} is damaged, or is not an image ({', '.join(_FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        raise PlantrcError(f"{path} is damaged: {error}") from error


def read_photo(path: Path, least_pixels: int) -> Image.Image:
    """Upright RGB, with white behind what is transparent. It may be reduced, down to `least_pixels`."""
    with _opened(path) as stored:
        shrink = max((stored.width * stored.height / least_pixels) ** 0.5, 1)
        # A JPEG decodes several times faster at a half, a quarter or an eighth of its size.
        stored.draft("RGB", (max(int(stored.width / shrink), 1), max(int(stored.height / shrink), 1)))
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip at 255
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")


def resized(image: Image.Image, width_px: int, height_px: int) -> NDArray[np.uint8]:
    """Shape (height_px, width_px, 3)."""
    return np.array(image.resize((width_px, height_px), Image.Resampling.BICUBIC, reducing_gap=3))


def read_tags(path: Path) -> Tags:
    """A broken file has none. It is named when its pixels are read."""
    try:
        with _opened(path) as image, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about makers' private tags
            exif = image.getexif()
            camera, gps = exif.get_ifd(ExifTags.IFD.Exif), exif.get_ifd(ExifTags.IFD.GPSInfo)
    except PlantrcError:
        return Tags()
    time = _time(camera.get(ExifTags.Base.DateTimeOriginal), camera.get(ExifTags.Base.OffsetTimeOriginal))
    try:
        latitude = _degrees(gps[ExifTags.GPS.GPSLatitude], gps[ExifTags.GPS.GPSLatitudeRef])
        longitude = _degrees(gps[ExifTags.GPS.GPSLongitude], gps[ExifTags.GPS.GPSLongitudeRef])
    except (KeyError, ValueError, TypeError, ZeroDivisionError):
        return Tags(time)
    # A phone without a fix writes zeros.
    is_place = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) != (0, 0)
    return Tags(time, latitude, longitude) if is_place else Tags(time)


def _degrees(parts: tuple[float, ...], side: str) -> float:
    degrees, minutes, seconds = map(float, parts)
    return (degrees + minutes / 60 + seconds / 3600) * {"N": 1, "E": 1, "S": -1, "W": -1}[side[:1]]


def _time(local: object, offset: object) -> str:
    for text, form in ((f"{local}{offset}", "%Y:%m:%d %H:%M:%S%z"), (f"{local}", "%Y:%m:%d %H:%M:%S")):
        try:
            return datetime.strptime(text.replace("\0", "").strip(), form).isoformat()
        except ValueError:
            continue
    return ""
