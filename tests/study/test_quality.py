import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from plantrc.dataset.quality import check_quality
from plantrc.run.manifest import Column
from plantrc.study.evaluation import evaluate
from study.records import DAY_S, dataset, linear_table, slow_noise

TIME_S, COLUMNS = linear_table(step_s=600)
ROWS = np.arange(len(TIME_S))
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=len(ROWS))
PULSES = 1.0 * (ROWS % 100 == 50)


def evaluated(changes, **options):
    return evaluate(dataset(TIME_S, COLUMNS | changes), state="s*", inputs="light", targets="y0", **options)


def faults(values, **roles):
    quality = check_quality(dataset(TIME_S, {"x": values}, chunk_rows=100), **roles)
    return {finding.kind: finding.message for finding in quality.findings}


@pytest.mark.parametrize("name", ["s1", "y0"])
@pytest.mark.parametrize(("every", "value"), [(170, 360_000), (170, -400), (13, -9999)])
def test_glitches_score_as_if_those_readings_were_missing_and_are_stated(name, every, value):
    is_hit = ROWS % every == 7
    found = evaluated({name: np.where(is_hit, value, COLUMNS[name])})
    assert found.scores == evaluated({name: np.where(is_hit, np.nan, COLUMNS[name])}).scores
    assert found.to_json()["glitches"][name]["count"] == is_hit.sum()
    (notice,) = found.notices
    assert f"{is_hit.sum()} of {name}" in notice


def test_glitches_can_be_kept():
    spoilt = {"s1": np.where(ROWS == 200, 1e6, COLUMNS["s1"])}
    assert evaluated(spoilt).scores[0].nmse < 1 < evaluated(spoilt, keep_glitches=True).scores[0].nmse


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"y0": np.exp(1.5 * NOISE)},
        {"y0": np.maximum(NOISE - 2, 0)},
        {"s0": RNG.standard_t(4, len(ROWS))},
        {"light": 100 + 400 * PULSES + NOISE, "s0": lfilter([1], [1, -0.6], PULSES) + 0.001 * NOISE},
    ],
    ids=["plain", "skewed", "rain", "heavy tails", "impulses"],
)
def test_clean_data_is_left_untouched(changes):
    found = evaluated(changes)
    assert not found.glitches.counts and found.scores == evaluated(changes, keep_glitches=True).scores


def test_a_channel_that_moves_in_the_test_is_scored_there():
    found = evaluated({"s0": COLUMNS["s0"] + 100 * (ROWS > 1000)}, split="last:0.25")
    assert found.glitches.moved == ("s0",) and found.scores[0].nmse > 10


def test_real_glitches_and_waterings_do_not_wreck_the_scores(cli, shared_data):
    table = shared_data / "reservoirs/millet_lysimeters/table.csv"
    found = json.loads(cli("eval", table, "--state", "B-*", "--tasks", "targets", "--json").stdout)
    assert max(score["nmse"] for score in found["scores"]) < 1 and "B-2-20" in found["glitches"]
    assert max(score["nmse_last"] for score in found["scores"]) < 1.3


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (NOISE, {}),
        (np.round(NOISE), {}),
        (np.maximum(np.sin(2 * np.pi * TIME_S / DAY_S), 0) * (9 + NOISE), {}),
        (np.repeat(RNG.integers(0, 33, len(ROWS) // 4), 4), {}),
        (
            np.where((ROWS >= 90) & (ROWS <= 126), 0.5, NOISE),
            {"stuck": "reads 0.5 for 6h from 2022-01-08T15:00:00"},
        ),
        (np.full(len(ROWS), 7), {"stuck": "reads 7 throughout"}),
        (
            np.where(ROWS % 8, np.tanh(NOISE), 1),
            {"saturated": "144 of 1,152 (12.5 %) readings are at its highest value, 1"},
        ),
        (np.where(ROWS % 4, NOISE, np.nan), {"missing": "no reading in 288 of 1,152 (25 %) rows"}),
        (np.full(len(ROWS), np.nan), {"missing": "no readings"}),
    ],
    ids=["noise", "coarse", "daylight", "held", "stuck", "constant", "saturated", "holes", "empty"],
)
def test_check_names_each_fault_and_no_other(values, expected):
    assert faults(values) == expected


def test_a_clip_that_falls_off_for_hours_is_both_stuck_and_a_glitch():
    assert list(faults(np.where(abs(ROWS - 500) < 15, 0, 200 + NOISE), state="x")) == ["glitches", "stuck"]


def test_a_floor_of_zero_is_saturation_only_in_the_state():
    assert list(faults(np.maximum(NOISE, 0), state="x")) == ["saturated"] and not faults(np.maximum(NOISE, 0))


def test_check_finds_gaps_glitches_and_inputs_that_follow_each_other(cli):
    par, other = slow_noise(np.random.default_rng(0), 2, len(ROWS), 3)
    columns = {"par": par, "air": np.roll(par, 8), "fan": other, "clip": np.where(ROWS == 9, 1e5, NOISE)}
    frame = pd.DataFrame({"time": pd.to_datetime(TIME_S, unit="s"), "RECORD": ROWS, **columns})
    frame.drop([*range(144, 156), 500]).to_csv("t.csv", index=False)
    options = ("t.csv", "--input", "par", "--input", "air", "--input", "fan")
    found = json.loads(cli("check", *options, "--json").stdout)
    glitches, gaps, correlated = found["findings"]
    assert (glitches["columns"], correlated["columns"]) == (["clip"], ["par", "air"])
    assert "1.00 with air 1h 20m later" in correlated["message"] and "rows missing: 13" in gaps["message"]
    assert found["gaps"][0] == {"after": "2022-01-08T23:50:00", "seconds": 7800, "rows_missing": 12}
    assert [channel["name"] for channel in found["channels"]] == list(columns)
    assert "par and air" in cli("check", *options).stdout


def test_darkness_is_no_fault_in_a_record_of_one_night():
    def kinds(n_rows, **roles):
        night = dataset(TIME_S[:n_rows], {"par": np.zeros(n_rows)})
        return [finding.kind for finding in check_quality(night, **roles).findings]

    assert (kinds(48, inputs="par"), kinds(48, state="par"), kinds(144, inputs="par")) == (
        [],
        ["stuck"],
        ["stuck"],
    )


def test_columns_with_the_same_fault_share_a_finding():
    holed = np.where(ROWS % 4, NOISE, np.nan)
    (finding,) = check_quality(dataset(TIME_S, {"a": holed, "b": NOISE, "c": holed})).findings
    assert (finding.kind, finding.columns) == ("missing", ("a", "c"))


def test_inputs_that_were_hardly_measured_together_are_not_called_correlated():
    first, second = np.random.default_rng(1).normal(size=(2, len(ROWS)))
    halves = {"a": np.where(ROWS < 580, first, np.nan), "b": np.where(ROWS > 575, second, np.nan)}
    findings = check_quality(dataset(TIME_S, halves), inputs=["a", "b"]).findings
    assert [finding.kind for finding in findings] == ["missing", "missing"]


def test_a_gas_analysers_settings_are_not_stuck_but_its_readings_can_be():
    area = np.where(ROWS < 1000, 6.0, 2.5)
    columns = {"Photo": NOISE, "photosynthesis": NOISE, "Area": area, "Tair": 0 * area + 21}
    columns |= {"air_temperature": columns["Tair"], "Flow": np.where(abs(ROWS - 500) < 50, 0.5, NOISE)}
    plain = dataset(TIME_S, columns | {"StmRat": 0 * area + 1})
    log = replace(
        plain,
        columns={**plain.columns, "photosynthesis": Column(role="target")},
        copies={"photosynthesis": "Photo", "air_temperature": "Tair"},
    )

    def stuck(quality):
        return {name for finding in quality.findings if finding.kind == "stuck" for name in finding.columns}

    assert stuck(quality := check_quality(log)) == {"Tair", "Flow"}
    assert any("settings" in notice and "StmRat" in notice for notice in quality.notices)
    assert "StmRat" in stuck(check_quality(log, state="StmRat")) & stuck(check_quality(plain))
