"""Which files of a folder are frames, and which are references and masks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from plantrc.errors import PlantrcError
from plantrc.hyperspectral.cubes import CUBE_SUFFIXES

_PICTURE_SUFFIXES = (*CUBE_SUFFIXES, ".png", ".npy")
# The first to fit a name counts, so that background_mask.png is a background.
_WORDS = {"background": "background", "mask": "mask", "dark": "dark(?:ref)?", "white": "white(?:ref)?"}


@dataclass(frozen=True)
class CubeOptions:
    """How cubes become channels. References and masks that are left out are looked for in the folder.

    `dark` and `white` are cubes or folders of them. `mask` and each `background` are a picture or a
    rectangle, "X0,Y0,X1,Y1". Without a mask, the plant is where the NDVI is above `ndvi`. With `pixels`,
    the state is every band of that many pixels, drawn with `seed`; without, each band's mean.
    `saturation` is the count at which the sensor clips, and `wavelengths`, in nm, replace the files' own.
    """

    dark: Sequence[Path | str] = ()
    white: Sequence[Path | str] = ()
    mask: Path | str | None = None
    background: Sequence[Path | str] = ()
    ndvi: float = 0.4
    pixels: int | None = None
    seed: int = 0
    saturation: float | None = None
    wavelengths: Sequence[float] = ()


def list_cubes(path: Path, suffixes: Sequence[str] = CUBE_SUFFIXES) -> list[Path]:
    """Those in a folder and its subfolders, or the one that `path` is."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in suffixes else []
    found = (each for each in path.rglob("[!.]*") if each.suffix.lower() in suffixes)
    return sorted(each for each in found if not any(part[0] == "." for part in each.relative_to(path).parts))


def as_paths(given: Path | str | Sequence[Path | str] | None) -> list[Path]:
    return [Path(each) for each in ([given] if isinstance(given, Path | str) else given or ())]


def sort_folder(folder: Path, options: CubeOptions) -> tuple[list[Path], CubeOptions, list[str]]:
    """The frames; the options, completed from the folder and with references as files; and notices."""
    given = {kind: as_paths(getattr(options, kind)) for kind in _WORDS}
    for kind in ("dark", "white"):
        if empty := [path for path in given[kind] if not list_cubes(path)]:
            raise PlantrcError(f"--{kind} {empty[0]} is neither an ENVI header, a TIFF nor a folder of them")
        given[kind] = [cube for path in given[kind] for cube in list_cubes(path)]
    taken = {path.resolve() for paths in given.values() for path in paths}
    names = {path.name for path in taken}
    files = [
        path
        for path in list_cubes(folder, _PICTURE_SUFFIXES)
        if path.name not in names or path.resolve() not in taken
    ]
    notices = []
    for kind, word in _WORDS.items() if folder.is_dir() else ():
        pattern = re.compile(rf"(?<![a-z]){word}s?(?![a-z])", re.IGNORECASE)
        others = {path for path in files if not pattern.search(str(path)[len(str(folder)) :])}
        # A word that every cube has, as in white_clover, names the experiment.
        if not any(path.suffix.lower() in CUBE_SUFFIXES for path in others):
            continue
        suffixes = CUBE_SUFFIXES if kind in ("dark", "white") else _PICTURE_SUFFIXES
        named = [path for path in files if path not in others and path.suffix.lower() in suffixes]
        files = [path for path in files if path in others]
        if named and not given[kind]:
            given[kind] = named
            notices.append(f"--{kind} is {named[0].name}" + f" and {len(named) - 1} more" * (len(named) > 1))
    if len(given["mask"]) > 1:
        raise PlantrcError(f"{folder} has {len(given['mask'])} masks; name the plant's with --mask")
    if not (frames := [path for path in files if path.suffix.lower() in CUBE_SUFFIXES]):
        raise PlantrcError(f"{folder} holds no ENVI header or TIFF that is a frame")
    dark, white, background = given["dark"], given["white"], given["background"]
    mask = next(iter(given["mask"]), None)
    return frames, replace(options, dark=dark, white=white, mask=mask, background=background), notices
