import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_allclose

from plantrc.errors import PlantrcError
from plantrc.importers.loading import load_dataset
from plantrc.run.manifest import SAMPLES_NAME, Column, Manifest
from plantrc.traits.climate import climate_from_rasters
from plantrc.traits.model import load_trait_model, save_trait_model, train_traits
from plantrc.traits.prediction import predict_traits
from plantrc.traits.study import load_trait_study

SMALL = ("--target", "area", "--patches", 24)


@pytest.fixture
def model(cli, plants):
    cli("traits", "train", plants / "labels.csv", *SMALL, "-o", "model.json")
    return "model.json"


@pytest.fixture
def worldclim(write_raster, tmp_path):
    for number in (1, 4, 7, 10, 12, 13, 14, 15):
        write_raster(
            f"wc/wc2.1_10m_bio_{number}.tif",
            lambda lat, lon, n=number: np.where(lon > 100, -9999, n * lat + lon),
        )
    return tmp_path / "wc"


@pytest.mark.timeout(900)  # it downloads the model, and takes 118 photographs through it
def test_pasture_beats_the_squeezed_baseline_and_a_second_run_needs_no_torch(cli, shared_data):
    labels = shared_data / "traits" / "pasture" / "labels.csv"
    args = ["traits", "eval", str(labels), "--target", "height_cm", "--target", "dry_total_g", "--log"]
    args += ["--fold-column", "fold", "--json"]
    height, mass = scores = json.loads(cli(*args).stdout)["scores"]
    # The squeezed baseline has 0.66 and 0.69. Precision and processor move ours by up to 0.02.
    assert height["r2"] > 0.72 and mass["r2"] > 0.69
    assert [round(score["mean"]["mae"], 2) for score in scores] == [5.76, 21.61]  # as published with the data
    code = (
        "import sys, plantrc.cli.main as m; m.main(standalone_mode=False); sys.exit('torch' in sys.modules)"
    )
    again = json.loads(
        subprocess.run([sys.executable, "-c", code, *args], capture_output=True, check=True).stdout
    )
    assert again["from_cache"] == 118 and again["scores"][0]["r2"] == pytest.approx(height["r2"])


def test_eval_prints_a_table_and_writes_its_files(cli, plants, tmp_path):
    args = ["traits", "eval", plants / "labels.csv", *SMALL, "--by", "form"]
    args += ["--report", "r.html", "--predictions", "p.csv"]
    shown = cli(*args).stdout
    assert "area by form" in shown and "shrub" in (tmp_path / "r.html").read_text("utf-8")
    assert re.search(r"baseline +[01]\..*\n +plasticity +- .*\n +climate +- .*\n +ensemble +[01]\.", shown)
    held_out = pd.read_csv("p.csv")
    assert held_out.area.corr(held_out.area_observed) > 0.97
    assert "--overwrite" in cli(*args, fails=True).stderr


def test_broken_photographs_stop_a_run_unless_they_are_skipped(cli, plants, model, write_table, tmp_path):
    labels, broken = pd.read_csv(plants / "labels.csv"), ["empty.jpg", "void.jpg", "gone.jpg"]
    images = [*broken, *(plants / name for name in labels.image)]
    for name in broken[:2]:
        (tmp_path / name).touch()
    table = write_table(image=images[:2] + images[3:], area=[1e6, 1e6, *labels.area])
    refusal = cli("traits", "eval", table, *SMALL, fails=True).stderr
    assert all(word in refusal for word in ("empty.jpg is damaged", "void.jpg is damaged", "--skip-broken"))
    table = write_table(image=images, area=[1e6] * 3 + list(labels.area))
    found = json.loads(cli("traits", "eval", table, *SMALL, "--skip-broken", "--json").stdout)
    assert found["scores"][0]["n"] == 30 and found["scores"][0]["r2"] > 0.9
    assert all(name in notice for name, notice in zip(broken, found["notices"], strict=True))
    cli("traits", "predict", "--model", model, plants, "-o", "whole.csv")
    cli("traits", "predict", "--model", model, table, "--skip-broken", "-o", "p.csv")
    assert_allclose(pd.read_csv("p.csv").area, [np.nan] * 3 + list(pd.read_csv("whole.csv").area))
    mapped = cli("traits", "map", table, "--model", model, "--skip-broken", "--json")
    assert json.loads(mapped.stdout)["photographs"] == 30
    assert (
        "empty.jpg"
        in cli("traits", "predict", "--model", model, "empty.jpg", "--skip-broken", fails=True).stderr
    )


def test_from_a_folder_of_photographs_to_a_map(cli, plants, model, tmp_path):
    cli("traits", "predict", "--model", model, plants, "-o", "p.csv")
    predicted = pd.read_csv("p.csv")
    assert_allclose(predicted.area, pd.read_csv(plants / "labels.csv").area, atol=300)
    assert predicted.latitude[0] == -1.5 and predicted.time[1] == "2026-03-02T10:01:00"
    cli("traits", "predict", plants / "labels.csv", "--model", model, "-o", "q.csv")
    assert list(pd.read_csv("q.csv"))[:4] == ["image", "area", "area_observed", "form"]
    cli("traits", "map", "p.csv", "--target", "area", "-o", "a.tif")
    direct = json.loads(cli("traits", "map", plants, "--model", model, "--compare", "a.tif", "--json").stdout)
    assert (
        direct["comparison"]["pearson"] == pytest.approx(1)
        and direct["comparison"]["n_cells"] == direct["cells"]
    )
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_a_map_lies_where_it_should_and_matches_the_field_that_made_it(cli, write_table, write_raster):
    def field(lat, lon):
        return 50 + lat + 10 * np.sin(np.radians(12 * lon))

    lat, lon = np.random.default_rng(0).uniform([35, -10], [60, 30], (3000, 2)).T
    table = write_table(images=False, lat=lat, lon=lon, y=field(lat, lon))
    found = json.loads(
        cli(
            "traits", "map", table, "--target", "y", "--compare", write_raster("t.tif", field), "--json"
        ).stdout
    )
    assert found["comparison"]["pearson"] > 0.99 and found["comparison"]["spearman"] > 0.99
    with rasterio.open("map.tif") as raster:
        inside, outside = raster.sample([(7.25, 50.25), (7.25, 61.25)])
        assert raster.res == (0.5, 0.5) and raster.descriptions[1] == "standard deviation"
    assert inside[0] == pytest.approx(field(50.25, 7.25), abs=0.5) and np.isnan(outside).all()
    assert (
        "as a GeoTIFF"
        in cli("traits", "map", table, "--target", "y", "--compare", table, "--overwrite", fails=True).stderr
    )


def test_climate_is_sampled_from_worldclim_files(worldclim):
    found = climate_from_rasters([worldclim], np.array([[10.2, 20.9], [10, 120], [np.nan, np.nan]]))
    assert_allclose(found[0], [*(10.5 * np.array([1, 4, 7, 12, 15]) + 20.5), -10.5])
    assert np.isnan(found[1:]).all()
    (worldclim / "wc2.1_10m_bio_1.tif").unlink()
    with pytest.raises(PlantrcError, match="found no bio1 in"):
        climate_from_rasters([worldclim], np.zeros((1, 2)))


def test_a_model_with_climate_asks_for_it(cli, plants, worldclim, write_table):
    table = write_table(image=sorted(plants.glob("*.jpg")), area=np.arange(30))
    cli("traits", "train", table, *SMALL, "--climate", worldclim, "-o", "m.json")
    assert "uses climate" in cli("traits", "predict", "--model", "m.json", plants, fails=True).stderr
    found = json.loads(
        cli("traits", "predict", "--model", "m.json", plants, "--climate", worldclim, "--json").stdout
    )
    assert_allclose([row["area"] for row in found["predictions"]], np.arange(30), atol=0.5)


def test_photographs_become_targets_of_a_run(cli, plants, model, tmp_path):
    run, times = (
        tmp_path / "run",
        pd.date_range("2026-03-02 09:00", periods=60, freq="30s", tz="UTC", unit="ms"),
    )
    (run / SAMPLES_NAME).mkdir(parents=True)
    Manifest(
        "e",
        "b",
        "0.1",
        True,
        "2026-03-02T09:00:00Z",
        30_000,
        3600,
        "r",
        "p",
        "",
        {"clip": Column("µm", "state")},
    ).save(run)
    samples = {"time": times, "seq": np.arange(60), "time_source": "host", "span_ms": 30_000, "clip": 1.0}
    pd.DataFrame(samples).to_parquet(run / SAMPLES_NAME / "part-000000000000.parquet")
    assert "--tz" in cli("traits", "predict", "--model", model, plants, "--into", run, fails=True).stderr
    (tmp_path / "empty.jpg").touch()
    options = "--into", run, "--tz", "Europe/Brussels", "--skip-broken", "-o", "p.parquet"
    cli("traits", "predict", "--model", model, plants, "empty.jpg", *options)
    data = load_dataset(run)
    assert data.columns["area"].role == "target"
    assert_allclose(data.read(["area"])[0, ::2], pd.read_parquet("p.parquet").area[:-1])


def test_other_weights_than_the_models_are_refused(cli, plants, model, tmp_path):
    stored = json.loads((tmp_path / model).read_text())
    stored["backbones"][0]["sha256"] = "0"
    (tmp_path / model).write_text(json.dumps(stored))
    assert (
        "does not have the weights" in cli("traits", "predict", "--model", model, plants, fails=True).stderr
    )


def test_fine_tuning_changes_the_network_and_is_saved(plants, tmp_path):
    study = load_trait_study(plants / "labels.csv", "area", patches=24)
    save_trait_model(train_traits(study, fine_tune_epochs=1), tmp_path / "m.json")
    model, rows = load_trait_model(tmp_path / "m.json"), np.arange(30)
    (tuned,) = model.predict(study.inputs, study.table.paths, rows)
    assert np.corrcoef(tuned["fine-tuned"], study.traits[0].values)[0, 1] > 0.95
    assert_allclose(predict_traits(model, plants).values["area"], tuned["ensemble"])
    model.tuning.parameters.clear()
    (frozen,) = model.predict(study.inputs, study.table.paths, rows)
    assert np.abs(frozen["fine-tuned"] - tuned["fine-tuned"]).max() > 1


def test_a_table_of_labels_is_enough_for_every_command(cli, plants, write_table):
    labels = pd.read_csv(plants / "labels.csv")
    known = labels.area.mask(labels.index < 3)
    table = write_table(image=[plants / name for name in labels.image], area=known, fold=labels.index % 3)
    arguments = (table, "--target", "area", "--log", "--fold-column", "fold", "--json")
    assert json.loads(cli("traits", "train", *arguments).stdout)["written"] == ["traits-model.json"]
    predicted = json.loads(cli("traits", "predict", *arguments).stdout)["predictions"]
    assert np.corrcoef([each["area"] for each in predicted], labels.area)[0, 1] > 0.9
    assert json.loads(cli("traits", "map", *arguments).stdout)["photographs"] == 30
