from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plantrc.errors import PlantrcError
from plantrc.flowering.inputs import read_flowering_tables
from plantrc.flowering.meteorology import day_length_h
from plantrc.flowering.synthetic import simulate_trial
from plantrc.flowering.trial import assemble_trial
from plantrc.flowering.weather import DAYLENGTH, TMEAN

SMALL = simulate_trial(4, 12)
SMALL = replace(SMALL, markers=SMALL.markers.iloc[:, :9])


def trial_of(folder, **changes):
    tables = replace(SMALL, **{name: change(getattr(SMALL, name).copy()) for name, change in changes.items()})
    return assemble_trial(read_flowering_tables(**tables.write(folder, overwrite=True)))


def with_cell(column, value, row=2):
    def change(table):
        table[column] = table[column].astype(object)
        table.loc[row, column] = value
        return table

    return change


def test_dates_order_letter_case_and_repeated_rows_change_nothing(tmp_path):
    def dated(table):
        days = pd.to_timedelta(table.pop("days_to_flower"), "D")
        table["Flowering date"] = (pd.to_datetime(table.pop("sowing_date")) + days).dt.strftime("%d %b %Y")
        return table.rename(columns={"env": "Environment"})

    clean = trial_of(tmp_path)
    messy = trial_of(
        tmp_path,
        observations=dated,
        markers=lambda table: table.assign(remarks="checked"),
        weather=lambda table: pd.concat([table[::-1], table[:5]]).assign(
            env=lambda each: each.env.str.lower()
        ),
    )
    assert np.array_equal(messy.days, clean.days)
    assert np.array_equal(messy.plantings.drivers, clean.plantings.drivers, equal_nan=True)


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("weather", lambda table: table.assign(tmax_c=table.tmax_c * 1.8 + 32), "convert its unit"),
        ("weather", lambda table: table.assign(rh_pct=table.rh_pct / 100), "convert its unit"),
        ("weather", lambda table: table.rename(columns={"tmin_c": "tmax_c", "tmax_c": "tmin_c"}), "swapped"),
        ("weather", lambda table: table[["env", "date", "tmin_c"]], "needs tmin_c and tmax_c, or tmean_c"),
        ("weather", lambda table: pd.concat([table, table[:1].assign(rain_mm=77)]), "line 682.*twice"),
        ("weather", lambda table: table.assign(env="elsewhere" + table.env), "no temperatures between"),
        ("weather", with_cell("tmin_c", "warm"), "line 4, column 'tmin_c'"),
        ("observations", with_cell("days_to_flower", -3), "line 4.*not 1 to 1000 days"),
        ("observations", with_cell("genotype", ""), "line 4 has no genotype"),
        ("observations", lambda table: table[table.env < "E3"], "need at least 3"),
        ("observations", lambda table: table.drop(columns="days_to_flower"), "no days_to_flower"),
        ("environments", with_cell("lat", 120), "line 4.*no latitude"),
        ("environments", with_cell("env", "E1"), "listed twice"),
        ("markers", with_cell("m3", "AT"), "line 4, column 'm3'"),
        ("markers", lambda table: table.replace({-1: "AA", 0: "AT", 1: "TT"}), "markers coded -1/0/1"),
        ("markers", with_cell("m3", -9), "no allele count"),
        (
            "markers",
            lambda table: table.assign(genotype="x" + table.genotype),
            "only 0 of the observed lines",
        ),
    ],
)
def test_mistakes_are_named(tmp_path, table, change, message):
    with pytest.raises(PlantrcError, match=message):
        trial_of(tmp_path, **{table: change})


@pytest.mark.parametrize("value", [-9999, 85])
def test_an_impossible_reading_counts_as_missing(tmp_path, value):
    trial = trial_of(tmp_path, weather=with_cell("tmean_c", value))
    assert trial.plantings.drivers[0, 2, TMEAN] == pytest.approx(SMALL.weather.tmean_c[2], abs=0.02)


def test_a_dead_sensors_zeros_count_as_missing(tmp_path):
    dead = trial_of(tmp_path, weather=lambda table: table.assign(srad_mj=0.0, rh_pct=0.0))
    absent = trial_of(tmp_path, weather=lambda table: table.drop(columns=["srad_mj", "rh_pct"]))
    assert np.array_equal(dead.plantings.drivers, absent.plantings.drivers, equal_nan=True)


def test_a_slip_of_the_pen_is_named(tmp_path):
    assert (
        "750 days for L3 in E1"
        in trial_of(tmp_path, observations=with_cell("days_to_flower", 750)).notices[0]
    )


def test_one_workbook_may_hold_several_tables(tmp_path):
    book = tmp_path / "trial.xlsx"
    with pd.ExcelWriter(book) as writer:
        for name in ("observations", "environments"):
            getattr(SMALL, name).to_excel(writer, sheet_name=name.title(), index=False)
    paths = SMALL.write(tmp_path)
    inputs = read_flowering_tables(**paths | {"observations": book, "environments": book})
    assert inputs.environments == read_flowering_tables(**paths).environments
    assert np.array_equal(inputs.observations.days, SMALL.observations.days_to_flower)


def test_an_environment_without_weather_is_left_out_and_named(tmp_path):
    trial = trial_of(tmp_path, weather=lambda table: table[table.env != "E2"])
    assert trial.plantings.environments == ("E1", "E3", "E4")
    assert "for E2, so 12 observations are left out" in trial.notices[0]


def test_each_sowing_of_an_environment_gets_its_own_weather(tmp_path):
    trial = trial_of(tmp_path, observations=with_cell("sowing_date", SMALL.weather.date[10]))
    assert np.array_equal(trial.plantings.drivers[1, :50], trial.plantings.drivers[0, 10:60])


def test_holes_in_day_length_are_filled_with_the_same_twilight(tmp_path):
    latitudes = SMALL.weather.env.map(SMALL.environments.set_index("env").lat).to_numpy()
    hours = day_length_h(SMALL.weather.date.to_numpy().astype("M8[D]"), latitudes, -6)
    trial = trial_of(
        tmp_path, weather=lambda table: table.assign(daylength_h=np.where(table.index % 2, hours, None))
    )
    assert trial.plantings.drivers[0, :100, DAYLENGTH] == pytest.approx(hours[:100])


@settings(
    max_examples=settings().max_examples // 4, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.data())
def test_any_cell_gives_a_trial_or_a_message(tmp_path, data):
    table = data.draw(st.sampled_from(["observations", "weather", "environments"]))
    column = data.draw(st.sampled_from(list(getattr(SMALL, table))))
    value = data.draw(
        st.sampled_from(["", "1e308", "0", "-1", "9999-12-31", "1900-01-01"])
        | st.text('1e-./ ,é"', max_size=4)
    )
    try:
        trial = trial_of(tmp_path, **{table: with_cell(column, value)})
    except PlantrcError as error:
        assert ".csv" in str(error)
    else:
        assert np.isfinite(trial.days).all()
