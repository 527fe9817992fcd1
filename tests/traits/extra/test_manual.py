"""The pages on traits, followed as tests/manual follows the others."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_allclose

import plantrc
from manual.conftest import give_run as give_run
from manual.conftest import reader as reader


@pytest.fixture
def labels(reader, plants):
    """Half of the photographs in `photos` have labels."""
    shutil.copytree(plants, "photos")
    table = pd.read_csv(plants / "labels.csv")[:15]
    table.assign(image="photos/" + table.image).to_csv("labels.csv", index=False)
    return table


@pytest.mark.parametrize("page", ["traits.md"])
def test_traits(reader, labels, give_run):
    shutil.copytree("photos", "camera")
    give_run("RUN")
    reader.follow()
    assert Path("area.png").exists() and reader.names["r2"] > 0.5
    assert_allclose(reader.names["areas"], pd.read_csv("predicted.csv").area)
    assert plantrc.load_dataset("RUN").columns["area"].role == "target"


@pytest.mark.parametrize("page", ["trait-maps.md"])
def test_trait_maps(reader, labels, write_raster):
    labels.assign(latitude=-1.5 - labels.index, longitude=10).to_csv("predicted.csv", index=False)
    Path("published.tif").symlink_to(write_raster("published.tif", lambda lat, lon: lat + lon))
    study = plantrc.load_trait_study("labels.csv", "area", log=True)
    plantrc.save_trait_model(plantrc.train_traits(study), "model.json")
    reader.follow()
    maps = [path for path in Path().glob("*.tif") if not path.is_symlink()]
    assert len(maps) == 2
    for path in maps:
        with rasterio.open(path) as raster:
            (cell,) = raster.sample([(10.1, -1.6)])
        assert cell[0] == pytest.approx(labels.area[0], rel=0.3)
