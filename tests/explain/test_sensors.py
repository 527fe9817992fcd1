import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from plantrc.dataset.frames import with_camera
from plantrc.errors import PlantrcError
from plantrc.explain.sensors import FAMILIES, explain_target
from plantrc.importers.loading import dataset_from_frame
from plantrc.report.importance import write_explanation
from plantrc.run.manifest import Column

ROWS_A_DAY = 96


def record(n_days=8, seed=0):
    """The target follows a lamp, a smooth signal that two sensors see, and nothing else."""
    generator = np.random.default_rng(seed)
    n_rows = n_days * ROWS_A_DAY

    def smooth():
        return np.convolve(generator.normal(size=n_rows + 8), np.ones(9) / 3, "valid")

    def noise(size=1.0):
        return generator.normal(0, size, n_rows)

    signal, lamp = smooth(), (np.arange(n_rows) % ROWS_A_DAY > 40) * 2.0
    return pd.DataFrame(
        {
            "time": pd.date_range("2025-03-01", periods=n_rows, freq="15min"),
            "white": noise(),
            "twin_a": 200 + signal + noise(0.1),
            "slow": smooth(),
            "lamp": lamp,
            "walk": noise().cumsum(),
            "twin_b": -signal + noise(0.1),
            "flow": 2 * signal + lamp + noise(0.3),
        }
    )


@pytest.fixture(scope="module")
def known():
    return explain_target(dataset_from_frame(record()), "flow")


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_ranks_the_drivers_first_and_gives_noise_none(known, family):
    assert known.ranking(family)[:2] == ["twin_a + twin_b", "lamp"]
    for driver in known.drivers[2:]:
        assert abs(driver.families[family].importance) < 0.02
        assert not driver.families[family].matters
    assert known.agreed == ["twin_a + twin_b", "lamp"]


def test_a_linear_driver_costs_twice_its_share_of_the_variance(known):
    frame = record().set_index("time").between_time("02:00", "21:59")  # without the guards
    expected = 2 * frame.lamp.var() / frame.flow.var()
    assert known.drivers[1].families["ridge"].importance == pytest.approx(expected, rel=0.1)


def test_what_only_some_families_can_use_is_no_finding():
    frame = record(24)
    frame["flow"] = frame.twin_a + frame.white**2
    result = explain_target(dataset_from_frame(frame), "flow", state=["twin_a", "white"], split="last:0.4")
    white = next(driver for driver in result.drivers if driver.name == "white")
    assert white.agreement == "some"
    assert [name for name, score in white.families.items() if not score.matters] == ["ridge"]
    assert result.agreed == ["twin_a"]


def test_a_target_that_nothing_predicts_has_no_drivers():
    result = explain_target(dataset_from_frame(record()), "white", state=["slow", "walk"], split="last:0.25")
    assert result.voters == []
    assert {driver.agreement for driver in result.drivers} == {"none"}
    assert "nothing to explain" in result.findings()[0]


def test_holes_glitches_and_dead_columns_do_not_change_the_finding():
    frame = record()
    frame.loc[::7, "twin_a"] = frame.loc[::5, "flow"] = frame.loc[50:, "slow"] = np.nan
    frame.loc[[101, 702], "twin_b"] = -9999
    frame["dead"] = 3.0
    result = explain_target(dataset_from_frame(frame), "flow", split="last:0.3", group_above=0.8)
    assert result.agreed == ["twin_a + twin_b", "lamp"]
    assert result.voters == list(FAMILIES)
    assert {"Left out, as mostly missing: slow.", "Left out, as constant: dead."} <= {*result.subject.notices}


def test_a_run_with_a_camera_is_explained_by_its_frames_unless_its_clips_are_named():
    def with_state(frame, names):
        data = dataset_from_frame(frame)
        return replace(data, columns={**data.columns, **dict.fromkeys(names, Column(role="state"))})

    frame = record()
    pixels = {f"pixel_{n}": frame.twin_a + 0.01 * n * frame.slow for n in range(5)}
    camera = with_state(pd.DataFrame({"time": frame.time, **pixels})[::2], pixels)
    run = with_camera(with_state(frame, ["twin_b", "white"]), camera)

    by_camera = explain_target(run, "flow", split="last:0.5")
    assert [driver.members for driver in by_camera.drivers] == [tuple(pixels)]
    assert by_camera.findings()[0].endswith("relies on: pixel_0 + 4 more.")
    assert "--group-above" in by_camera.findings()[1]
    assert explain_target(run, "flow", state=["twin_b", "white"], split="last:0.5").agreed == ["twin_b"]


@pytest.mark.parametrize(
    ("change", "target", "message"),
    [
        (lambda frame: frame, "twin*", "explain takes one"),
        (lambda frame: frame[:30], "flow", "needs at least 40"),
        (lambda frame: frame.assign(flow=1.0), "flow", "flow is constant"),
    ],
)
def test_what_cannot_be_explained_is_refused(change, target, message):
    with pytest.raises(PlantrcError, match=message):
        explain_target(dataset_from_frame(change(record())), target)


def test_the_command_prints_json_and_keeps_names_as_text_in_the_page(cli, tmp_path):
    record(4).rename(columns={"lamp": "<b>lamp</b>"}).to_csv(tmp_path / "a.csv", index=False)
    arguments = (
        "explain",
        tmp_path / "a.csv",
        "--target",
        "flow",
        "--split",
        "last:0.5",
        "--report",
        "why.html",
    )
    document = json.loads(cli(*arguments, "--json").stdout)
    assert document["agreement"]["drivers"] == ["twin_a + twin_b", "<b>lamp</b>"]
    assert document["families"]["svm"]["ranking"][0] == "twin_a + twin_b"
    page = (tmp_path / "why.html").read_text()
    assert "&lt;b&gt;lamp" in page
    assert "<b>lamp" not in page
    assert "a.csv" in page and tmp_path.name not in page
    assert "already exists" in cli(*arguments, fails=True).stderr
    assert "name the file why.html" in cli(*arguments[:-1], "why.txt", fails=True).stderr


def test_the_picture_can_be_written_alone(known, tmp_path):
    write_explanation(known, tmp_path / "why.svg")
    assert "twin_b" in (tmp_path / "why.svg").read_text()
    with pytest.raises(PlantrcError, match=r"must end in \.html"):
        write_explanation(known, tmp_path / "why.txt")
