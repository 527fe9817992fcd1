import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from plantrc import dataset_from_frame, evaluate, run_study, write_report
from plantrc.report.findings import find_words
from plantrc.report.series import held_out_fits, whole_traces

ODD_NAME = "<script>$\\x$ & {{7*7}}"


@pytest.fixture
def frame():
    noise = np.random.default_rng(1).normal(size=(2, 8 * 288))
    time = pd.date_range("2026-03-02", periods=noise.shape[1], freq="5min")
    return pd.DataFrame(
        {"time": time, "clip": noise[0], "flow": 2 * noise[0] + 1, ODD_NAME: noise[1], "flat": 1.0}
    )


def test_a_columns_name_stays_text_in_the_page_and_in_its_figures(frame, tmp_path):
    write_report(evaluate(dataset_from_frame(frame), state=["clip"]), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;$\\x$ &amp; {{7*7}}" in page
    assert "SIMULATED" not in page and "flat" in page
    figures = [
        ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'xml;base64,([^"]+)"', page)
    ]
    assert sum(ODD_NAME in "".join(figure.itertext()) for figure in figures) == 3


def test_a_page_names_only_the_folders_that_tell_plant_from_control(frame, tmp_path):
    plant, control = (dataset_from_frame(frame, source=f"/home/ann/{week}/run") for week in ("may", "june"))
    write_report(evaluate(plant, control=control, state="clip", targets="flow"), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search(r">may.run, 2,304 rows; control: june.run<", page) and "home/ann" not in page


def test_traces_are_means_that_break_at_a_gap(frame):
    evaluation = evaluate(dataset_from_frame(frame.drop(range(100, 120))), state=["clip"], targets=["flow"])
    expected = frame["clip"].to_numpy().reshape(-1, 2).mean(axis=1)
    expected[50:60] = np.nan
    np.testing.assert_allclose(whole_traces(evaluation, ["clip"]).values["clip"][: len(expected)], expected)


def test_predictions_are_drawn_for_test_rows_only(frame):
    evaluation = evaluate(dataset_from_frame(frame), state=["clip"], targets=["flow"], alpha=0)
    fits = held_out_fits(evaluation, ["flow"])
    drawn = ~np.isnan(fits.predicted["flow"])
    rows = np.rint(fits.days[drawn] * 288).astype(int)
    assert drawn.sum() == 20 * 12 and (evaluation.split.parts()[rows] == -1).all()
    np.testing.assert_allclose(fits.predicted["flow"][drawn], frame.flow[rows], atol=1e-9)


def test_the_stretch_that_is_drawn_has_readings(frame):
    frame.loc[: 3 * 288, "flow"] = np.nan
    fits = held_out_fits(evaluate(dataset_from_frame(frame), state=["clip"], targets=["flow"]), ["flow"])
    assert np.isfinite(fits.measured["flow"]).all()


def test_a_record_too_short_for_a_test_does_not_read_as_a_negative_finding(frame):
    study = run_study(dataset_from_frame(frame[:500]), state="clip", inputs="flow", tasks="inputs,delay")
    texts = [text for _, text in find_words(study)]
    assert len(texts) == 2 and all("too few days to tell" in text for text in texts)
