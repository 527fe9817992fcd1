"""The options of `import` for a folder of cubes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.command import Option, given_flags, take
from plantrc.cli.options import WORKERS, seed_option
from plantrc.cli.progress import counting
from plantrc.cli.reading_options import READING
from plantrc.cli.values import FILE, Count, Number, Place, Text
from plantrc.errors import PlantrcError

if TYPE_CHECKING:
    from plantrc.dataset.table import Dataset


def _parse_wavelengths(text: str) -> list[float]:
    try:
        wavelengths = [float(each) for each in text.split(",")]
    except ValueError:
        wavelengths = [0]
    if not all(0 < each < 1e6 for each in wavelengths):
        raise PlantrcError("write them like 470,550,670,800")
    return wavelengths


_CUBE = Place("CUBE", folder=True)
# The fields of `CubeOptions`, which has the defaults.
_SCENE = (
    Option("--dark", type=_CUBE, multiple=True, help="A dark reference."),
    Option("--white", type=_CUBE, multiple=True, help="A white reference."),
    Option("--mask", type=Text("REGION"), help="The plant: a picture, or X0,Y0,X1,Y1.", left_out="by --ndvi"),
    Option(
        "--background",
        type=Text("REGION"),
        multiple=True,
        help="A region that is the control.",
        left_out="all but the plant",
    ),
    Option("--ndvi", type=Number(-1, 1), help="The NDVI above which a pixel is plant.", left_out="0.4"),
    Option(
        "--pixels", type=Count(1), help="Keep every band of N random pixels.", left_out="each band's mean"
    ),
    seed_option(left_out="0"),
    Option("--saturation", type=Count(1), help="The count at which the sensor saturates."),
    Option(
        "--wavelengths",
        type=Text("NM,...", _parse_wavelengths),
        help="The bands' wavelengths, if the files give none.",
    ),
)
CUBES = (
    *_SCENE,
    Option("--frame-table", type=FILE, help="A table of each file's time or exposure."),
    *WORKERS,
)


def load_any_cubes(files: Sequence[Path], options: dict[str, Any]) -> "list[Dataset | Path]":
    """`files`, with cubes read. Takes their options out of `options`."""
    from plantrc.hyperspectral.folder import CubeOptions
    from plantrc.importers.cube_series import holds_cubes, load_cubes

    chosen = take(options, CUBES)
    if not (cubes := [path for path in files if holds_cubes(path)]):
        if unused := [flag for name, flag in given_flags().items() if name in chosen]:
            raise click.UsageError(f"{unused[0]} goes with a folder of ENVI cubes or TIFFs")
        return list(files)
    if cubes[1:]:
        raise click.UsageError("give one folder of cubes; the frames in its subfolders are read too")
    from plantrc.batch.workers import Workers

    data = load_cubes(
        cubes[0],
        CubeOptions(**{name: value for name, value in take(chosen, _SCENE).items() if value is not None}),
        frame_table=chosen["frame_table"],
        spread=Workers(**take(chosen, WORKERS)).map,
        on_progress=counting("Reading frames"),
        **take(dict(options), READING),
    )
    # The frames give the times: thousands of channels at another file's rate would fill any disk.
    return [data, *(path for path in files if path not in cubes)]
