"""From a run, through the simulated camera, to a report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plantrc.demonstration import simulate_run
from plantrc.hyperspectral.folder import CubeOptions
from plantrc.importers.cube_series import load_cubes
from plantrc.importers.importing import import_files
from plantrc.importers.loading import load_dataset
from plantrc.rig.loading import load_rig
from plantrc.schedule.generators import random_schedule
from plantrc.sensing.training import predict
from plantrc.sim.camera import simulate_camera
from plantrc.study.full_study import run_study
from study.records import DAY_S, dataset, times_s


def test_a_camera_joins_a_run_and_leaves_its_clips_as_they_were(cli):
    simulate_run(Path("trial/plant"), random_schedule(load_rig(), duration="6h"), control=False, seed=1)
    before = load_dataset("trial/plant")
    cli("sim-camera", "trial/plant", "-o", "cubes")
    cli("import", "cubes", "--into", "trial/plant", "--pixels", 64)
    cli("train", "trial/plant", "--target", "transpiration", "-o", "camera.json")

    run = load_dataset("trial/plant")
    assert run.columns == before.columns and run.n_rows == 360 and run.frames.n_rows == 36
    assert np.array_equal(run.frames.read(["par"]), before.read(["par"])[:, ::10])
    clips = json.loads(cli("eval", "trial/plant", "--state", "leaf*", "--tasks", "targets", "--json").stdout)
    assert (clips["rows"], len(clips["state"]), clips["control"]) == (360, 8, None)
    assert np.isfinite(predict("camera.json", run).read()["transpiration"]).sum() == 36
    assert "also has a camera" in cli("check", "trial/plant").stderr
    checked = json.loads(cli("check", "trial/plant", "--state", "plant_*", "--json").stdout)
    assert checked["rows"] == 36 and checked["account"]
    assert "nothing changed" in cli("import", "cubes", "--into", "trial/plant", "--pixels", 64).stdout
    assert "is not empty" in cli("sim-camera", "trial/plant", "-o", "cubes", fails=True).stderr


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """The leaves follow `photosynthesis` at 531 nm. `lamp_heat` follows only the lamps."""
    draws, time_s = np.random.default_rng(0), times_s(8, 1800)
    par = draws.uniform(200, 800, len(time_s)) * (np.abs(time_s % DAY_S - DAY_S / 2) < DAY_S / 3)
    values = {"par": par, "photosynthesis": draws.normal(size=len(par)), "lamp_heat": draws.normal(par, 20)}
    log, folder = dataset(time_s, values), tmp_path_factory.mktemp("camera") / "cubes"
    simulate_camera(log, folder, size=16, bands=14)
    return folder, log


@pytest.mark.parametrize("pixels", [None, 30])
def test_the_background_tells_the_plant_from_the_lamps(camera, pixels):
    folder, log = camera
    data = import_files([load_cubes(folder, CubeOptions(pixels=pixels)), log]).data
    study = run_study(data, targets=["photosynthesis", "lamp_heat"], tasks=["targets", "sweeps"])
    plant, lamps = study.evaluation.scores
    assert (plant.verdict, lamps.verdict) == ("plant", "beyond clock")
    assert plant.baselines.control > 0.95 and lamps.baselines.control < 0.02
    spectrum = pd.DataFrame(study.tables()["weights_by_wavelength"]).query("task == 'photosynthesis'")
    assert len(spectrum) == 14
    if pixels:
        assert spectrum.wavelength_nm[spectrum.weight.idxmax()] == pytest.approx(531, abs=1)
        sweep = pd.DataFrame(study.to_json()["camera"]["pixels"]).query("task == 'photosynthesis'")
        assert list(sweep.pixels) == [1, 4, 16, 30] and (sweep.control > 0.95).all()
        assert sweep.nmse.iloc[0] > sweep.nmse.iloc[-1] == plant.nmse
        assert len(study.tables()["weights_by_place"]) == 2 * pixels
