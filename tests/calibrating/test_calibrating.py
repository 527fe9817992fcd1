import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from plantrc import experiment
from plantrc.calibrating import measuring
from plantrc.calibrating.compensation import fit_compensation
from plantrc.calibrating.points import Point, calibrate_channel
from plantrc.cli.main import main
from plantrc.errors import PlantrcError
from plantrc.flashing.flash import flash
from plantrc.recording import rewriting
from plantrc.recording.recorder import record
from plantrc.rig.loading import load_rig, reference_rig_text
from plantrc.run.events import read_events
from plantrc.schedule.generators import random_schedule
from plantrc.sim.physics.model import Model
from plantrc.sim.virtual_board import VirtualBoard

RIG_TEXT = reference_rig_text("1m")
CLIP = "leaf_thickness_1"


@pytest.fixture
def rig(tmp_path):
    (tmp_path / "rig.toml").write_text(RIG_TEXT, encoding="utf-8")
    VirtualBoard(tmp_path / ".plantrc-sim", rig_text=RIG_TEXT).cut_power()
    return tmp_path / "rig.toml"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Two runs with the clips off the plant, each its own experiment, and with the same clips."""
    folder = tmp_path_factory.mktemp("runs")
    VirtualBoard(folder / "board", rig_text=RIG_TEXT, control=True).cut_power()
    (folder / "rig.toml").write_text(RIG_TEXT, encoding="utf-8")
    for seed, (name, duration) in enumerate({"shims": "10h", "run": "2h"}.items()):
        schedule = random_schedule(load_rig(), duration="3d", seed=seed)
        experiment.upload(schedule, f"sim:{folder / 'board'}", start=True)
        record(folder / name, f"sim:{folder / 'board'}", duration=duration)
        flash(folder / "rig.toml", f"sim:{folder / 'board'}", replace=True, discard=True)
    return folder


@pytest.fixture
def runs(recorded, tmp_path):
    for name in ("shims", "run"):
        shutil.copytree(recorded / name, tmp_path / name)


def answering(text, *args):
    return CliRunner().invoke(main, ["calibrate", *args, "--port", "sim"], input=text, catch_exceptions=False)


def test_shims_are_measured_and_only_that_line_of_the_rig_changes(cli, rig, monkeypatch):
    counts = iter([[n + noise] * 30 for n in (3000, 7000, 11_400) for noise in [-1, 1] * 8])
    monkeypatch.setattr("plantrc.board.client.BoardClient.read_sensors", lambda board: next(counts))
    done = answering("100\nthick\n200,0\n300\n", "clip", CLIP)
    assert "'thick' is not a number" in done.stderr and "7000.0 ± 1.0 counts" in done.stderr
    assert "at most 3.2 µm off a straight line" in done.stdout
    changed = set(rig.read_text("utf-8").splitlines()) - set(RIG_TEXT.splitlines())
    assert len(changed) == 1 and "calibration = [[3000, 100], [7000, 200], [11400, 300]]" in changed.pop()


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([Point(1, 100), Point(9, 100)], "two or more different values"),
        ([Point(10, 100, 3), Point(20, 200, 3)], "too close to tell apart"),
        ([Point(10, 100), Point(900, 200), Point(500, 300)], "out of order"),
        ([Point(10, 100), Point(900, float("nan"))], "not both numbers"),
    ],
)
def test_doubtful_points_change_nothing(rig, points, message):
    with pytest.raises(PlantrcError, match=message):
        calibrate_channel(rig, CLIP, points)
    assert rig.read_text("utf-8") == RIG_TEXT


@pytest.mark.parametrize(("counts", "message"), [(None, "does not answer"), (32767, "end of its range")])
def test_a_dead_or_saturated_clip_gives_no_point(board, counts, message):
    board.client.read_sensors = lambda: [counts]
    with pytest.raises(PlantrcError, match=message):
        measuring.measure_point(board.client, CLIP, 100)


def test_a_running_experiment_and_the_limits_are_respected(cli, rig):
    too_hot = answering("", "output", "temperature", "--at", "20", "--at", "40")
    assert too_hot.exit_code and "outside the rig's limits" in too_hot.stderr
    assert experiment.status("sim").state == "idle"
    experiment.upload(random_schedule(load_rig(), duration="1d"), "sim", start=True)
    for arguments in (("clip", CLIP), ("output", "humidity")):
        assert "is running" in answering("", *arguments).stderr
    assert experiment.status("sim").running


def test_an_output_is_driven_and_the_board_gets_its_schedule_back(cli, rig, tmp_path):
    before = experiment.upload(random_schedule(load_rig(), duration="1d"), "sim")
    done = answering("16\n19.5\n", "output", "temperature", "--at", "18", "--at", "20")
    assert done.exit_code == 0, done.output
    (low, high) = load_rig(rig).outputs["temperature"].calibration
    assert low == [pytest.approx(18 * 4095 / 50, abs=0.5), 16] and high == [1638, 19.5]
    assert answering(
        "66\n", "output", "humidity", "--at", "64", "--at", "66"
    ).exit_code  # input that ends early
    after = experiment.status("sim")
    assert (after.running, after.unrecorded_samples) == (False, 0)
    assert after.schedule_sha256 == before.schedule_sha256 and not list(tmp_path.glob("unrecorded*"))


def test_lamps_get_their_par(cli, rig):
    cli("calibrate", "output", "light", "--point", 0, 2, "--point", 16, 250, "--point", 32, 498)
    assert load_rig(rig).outputs["light"].par_per_unit == 15.5


def test_a_wrong_calibration_is_found_by_the_rigs_own_sensor(cli, rig):
    wrong = RIG_TEXT.replace("[[0, 0], [4095, 50]]", "[[0, 2], [4095, 46]]")
    rig.write_text(wrong, encoding="utf-8")
    found = json.loads(
        cli("calibrate", "output", "temperature", "--measure", "--port", "sim", "--json").stdout
    )
    # The virtual chamber takes 10 V for 50 °C.
    assert [value for _, value in found["points"]] == pytest.approx(
        [c * 50 / 4095 for c, _ in found["points"]], abs=0.6
    )


def test_compensation_finds_the_simulated_artefact_and_is_kept_from_its_own_run(cli, rig, runs, tmp_path):
    fits = fit_compensation("shims", rig)
    assert [fit.thermometer for fit in fits] == [f"clip_temperature_{n}" for n in range(1, 9)]
    truth = [clip.artefact_um_k for clip in Model(seed=1, control=True).clips]
    assert [fit.per_kelvin for fit in fits] == pytest.approx(truth, abs=0.02)

    untouched = pd.read_parquet(tmp_path / "shims" / "samples")
    assert "fitted on this very experiment" in cli("calibrate", "apply", "shims", fails=True).stderr
    assert pd.read_parquet(tmp_path / "shims" / "samples").equals(untouched)

    before = pd.read_parquet(tmp_path / "run" / "samples")
    cli("calibrate", "apply", "run")
    after = pd.read_parquet(tmp_path / "run" / "samples")
    assert np.allclose(after[CLIP], before[CLIP] - fits[0].per_kelvin * (before.clip_temperature_1 - 20))
    assert (
        after.filter(regex="^leaf_thickness").std().sum()
        < 0.5 * before.filter(regex="^leaf_thickness").std().sum()
    )

    assert (
        "has lost its temperature compensation"
        in cli("calibrate", "clip", CLIP, *["--point", 0, 0, "--point", 9, 9]).stderr
    )
    assert load_rig(rig).channels[CLIP].compensation is None


def test_a_run_is_converted_anew_even_after_an_interruption_and_can_go_back(
    cli, rig, runs, tmp_path, monkeypatch
):
    before = pd.read_parquet(tmp_path / "run" / "samples")
    calibrate_channel(rig, CLIP, [Point(0, 10), Point(1000, 60)])
    with monkeypatch.context() as patch:
        patch.setattr(rewriting, "write_text", lambda *_: (_ for _ in ()).throw(OSError("disk full")))
        cli("calibrate", "apply", "run", fails=True)
    assert json.loads(cli("calibrate", "apply", "run", "--json").stdout)["channels"] == [CLIP]
    after = pd.read_parquet(tmp_path / "run" / "samples")
    assert np.allclose(after[CLIP], 10 + 0.05 * before[f"raw_{CLIP}"])
    assert after.drop(columns=CLIP).equals(before.drop(columns=CLIP))
    (event,) = [event for event in read_events(tmp_path / "run") if event["kind"] == "recalibrated"]
    assert event["before"] == {CLIP: {"calibration": [[0, 0], [32768, 1024]]}}

    rig.write_text(RIG_TEXT, encoding="utf-8")
    cli("calibrate", "apply", "run")
    assert pd.read_parquet(tmp_path / "run" / "samples").equals(before)
    rig.write_text(
        RIG_TEXT.replace(
            "calibration = [[0, 0], [32768, 1024]]", "range_mv = 512, calibration = [[0, 0], [9, 1]]"
        ),
        "utf-8",
    )
    assert "wired as the rig file does" in cli("calibrate", "apply", "run", fails=True).stderr
