from datetime import date, datetime, time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from importers.logs import HOBO, TOA5, TOA5_HEADER, TOA5_ROWS, ZL6
from plantrc.errors import PlantrcError
from plantrc.importers.loading import load_dataset
from plantrc.importers.records import read_records


def moments(data):
    return data.time_us.astype("datetime64[us]").tolist()


@pytest.mark.parametrize(
    "content",
    [
        TOA5,
        TOA5.replace('"', "").replace(",", "\t").replace("2024-05-13", "5/13/2024"),
        TOA5.replace('"', "").replace(",", ";").replace(".", ","),
        TOA5.replace('"bench","CR1000","1"', '"","",""').replace('"Avg","Max","TMx","Smp"', '"","","",""'),
        TOA5.replace('"TIMESTAMP"', '""'),
        TOA5.replace("Deg F", "°F"),
        TOA5.replace('\n"2024-05-13 10:15', "\n" + TOA5_HEADER.replace('"7"', '"8"') + '"2024-05-13 10:15'),
        TOA5 + '"2024-05-13 10:3',
    ],
)
def test_toa5_however_it_was_saved(load_text, content):
    data = load_text(content)
    assert moments(data) == [datetime(2024, 5, 13, 10), datetime(2024, 5, 13, 10, 15)]
    assert_allclose(
        data.read(["AirT_Max", "air_temperature", "humidity"]), [[51.5, np.nan], [10, np.nan], [50, 25]]
    )
    assert (data.format, data.other_columns, data.columns["RH"].unit) == ("TOA5", ("AirT_TMx",), "fraction")


def test_toa5_with_no_units_and_a_column_with_no_name(load_text):
    station, names, _, processing = TOA5_HEADER.splitlines(keepends=True)
    data = load_text(station + names.replace("RH", "") + '"","","","","",""\n' + processing + TOA5_ROWS)
    assert {name: column.unit for name, column in data.columns.items()} == dict.fromkeys(
        ["RECORD", "AirT_Avg", "AirT_Max", "column_6"]
    )


@pytest.mark.parametrize(
    "content",
    [HOBO, HOBO.replace('","', '"\t"').replace(",", "\t").replace("\t ", ", ").replace("1\t024", "1,024")],
)
def test_hobo(load_text, content):
    data = load_text(content)
    assert (moments(data)[:2], data.utc_offset_s) == (
        [datetime(2024, 6, 1, 4), datetime(2024, 6, 1, 5)],
        -18000,
    )
    light = "Intensity, lum/ft² (LGR S/N: 1, SEN S/N: 1)"
    assert_allclose(
        data.read(["temperature_1", "temperature_2", light])[:, :2],
        [[10, 0], [20, np.nan], [1024, 0]],
        atol=1e-9,
    )
    assert (data.columns[light].unit, data.events) == ("lum/ft²", ((data.time_us[2], "Stopped"),))


def test_hoboconnect_names_its_zone(load_text):
    data = load_text("#,Date-Time (EDT),Ch: 1 - Temperature   (°C),RH (%)\n1,05/13/2024 10:00:00,21.5,40\n")
    assert (moments(data), data.read(["air_temperature"])) == ([datetime(2024, 5, 13, 14)], 21.5)


@pytest.mark.parametrize(
    ("days", "first"),
    [(("21.04.08", "21.04.09"), date(2021, 4, 8)), (("21.04.08", "22.04.08"), date(2008, 4, 21))],
)
def test_the_year_is_the_field_that_does_not_change_at_midnight(load_text, days, first):
    rows = "".join(f"{day} {hour}:00:00,1\n" for day in days for hour in (10, 20))
    assert moments(load_text("Date Time,Temp (°C) c:1\n" + rows))[0].date() == first


def test_one_day_with_a_short_year_is_not_guessed(load_text):
    with pytest.raises(PlantrcError, match="--date-order dmy or --date-order ymd"):
        load_text("Date Time,Temp (°C) c:1\n21.04.08 10:00:00,1\n21.04.08 11:00:00,1\n")


def test_zl6_fractions_and_failed_sensors(load_text):
    data = load_text(ZL6)
    assert moments(data) == [datetime(2024, 5, 13, 23, 45), datetime(2024, 5, 14)]
    own = "Port 1 RH Relative Humidity"
    assert_array_equal(
        data.read(["air_temperature", "humidity", own, f"raw_{own}", "par"]),
        [[0, np.nan], [50, np.nan], [0.5, np.nan], [0.5, 0], [0, 0]],
    )
    assert [data.columns[name].unit for name in (own, "Port 2 Lightning Activity")] == ["RH", None]
    assert "Port 1 reads 0 in 1 row" in data.notices[0]


def test_zl6_workbook_with_several_configurations(save_workbook):
    def sheet(ports, names, *rows):
        return [["z6-00001", *ports], ["Records: 1", *["TEROS"] * len(ports)], ["Timestamp", *names], *rows]

    soil, air = " m³/m³ Water Content", " °C Air Temperature"
    data = load_dataset(
        save_workbook(
            {
                "Processed Data Config 2": sheet(
                    ["Port 2", "Port 1"], [soil, air], [datetime(2024, 5, 2), 0.25, 21]
                ),
                "Raw Data Config 2": sheet(
                    ["Port 2", "Port 1"], [soil, air], [datetime(2024, 5, 2), 2739, 7241]
                ),
                "Processed Data Config 3": sheet(["Port 1"], [air]),
                "Processed Data Config 1": sheet(["Port 1"], [air], [datetime(2024, 5, 1, 12), 20]),
                "Metadata": [["Location", "Time Zone", "UTC+5:30_x0000_"]],
            }
        )
    )
    assert moments(data) == [datetime(2024, 5, 1, 6, 30), datetime(2024, 5, 1, 18, 30)]
    assert_array_equal(data.read(["air_temperature", "Port 2" + soil]), [[20, 21], [np.nan, 0.25]])


def test_a_plain_workbook(save_workbook):
    rows = [
        ["Week 1"],
        [],
        [None, "Date", "Time", "x"],
        *([None, date(2024, 5, 1), time(h), 1.234] for h in (0, 9)),
    ]
    path = save_workbook(
        {"notes": [["time", "y"], [1, 2]], "data": [*rows, [None, date(2024, 5, 2), time(1), "ERR"]]}
    )
    data = load_dataset(path, missing="ERR")
    assert moments(data)[:2] == [datetime(2024, 5, 1), datetime(2024, 5, 1, 9)]
    assert_array_equal(data.read(["x"]), [[1.234, 1.234, np.nan]])
    assert "not 'notes'; choose another with --sheet" in data.notices[0]
    assert list(load_dataset(path, sheet="NOTES").columns) == ["y"]
    with pytest.raises(PlantrcError, match="sheet 'data', line 6, column 'x': 'ERR'"):
        load_dataset(path).read(["x"])


def test_records_keep_text_as_written(save):
    text = "Trial 2024\n\nGeno type;Sown;Days\nB73;NA;-99,0\n007;13.05.2024;61,5\n"
    records = read_records(save(text), header_has=["geno type"], missing="-99")
    assert records.text(records.require("line", "genotype")) == ["B73", "007"]
    assert records.dates("sown").tolist() == [None, date(2024, 5, 13)]
    assert_array_equal(records.numbers("days"), [np.nan, 61.5])
    with pytest.raises(PlantrcError, match="line 4, column 'Geno type': 'B73' is not a number"):
        records.numbers("genotype")
    with pytest.raises(PlantrcError, match="no column 'site'; it has Geno type, Sown, Days"):
        records.require("site")


def test_toa5_files_of_different_programs_are_not_read_as_one(load_text):
    with pytest.raises(PlantrcError, match="line 8: a new header names other columns than line 2"):
        load_text(TOA5 + TOA5.replace("AirT_Avg", "SoilT_Avg").replace("05-13", "05-14"))


def test_hoboconnect_across_a_change_of_the_clocks(load_text):
    data = load_text(
        '#,Date-Time (CST/CDT),"Temperature , °C"\n1,11/03/2024 01:30:00,20\n2,11/03/2024 01:00:00,21\n',
        date_order="mdy",
    )
    assert (data.utc_offset_s, np.diff(data.time_us).tolist()) == (-5 * 3600, [1800e6])


def test_zl6_thermometer_fails_with_its_hygrometer(load_text):
    data = load_text(ZL6.replace("AM,0,0,0", "AM,0,0,99.5"))
    assert_array_equal(data.read(["air_temperature", "pressure"]), [[0, np.nan], [100.1, 99.5]])


@pytest.mark.parametrize(("n_lost", "n_rows"), [(1, 12), (2, 11)])
def test_toa5_last_value_that_lacks_a_digit(load_text, n_lost, n_rows):
    humidities = [50.5, *(50.12341 + n for n in range(11))]
    rows = (f'"2024-05-13 10:{n:02}:00",{n},50,51,"",{value:.7g}\n' for n, value in enumerate(humidities))
    assert load_text((TOA5_HEADER + "".join(rows))[:-n_lost]).n_rows == n_rows


@pytest.mark.parametrize(("month", "warned"), [("05", True), ("01", False)])
def test_toa5_in_summer_may_keep_standard_time(load_text, month, warned):
    data = load_text(TOA5.replace("-05-", f"-{month}-"), tz="America/New_York")
    assert any("--tz=-05:00" in notice for notice in data.notices) == warned


def test_a_loggers_last_value_with_fewer_decimals_than_all_above_is_cut(load_text):
    rows = "".join(f'"2024-05-13 10:0{n}:00",{n},50,51,"2024-05-13 09:58:00",0.25\n' for n in range(7))
    data = load_text(TOA5_HEADER + rows[:-2])
    assert (data.n_rows, data.notices[0]) == (6, "left out line 11, the last, because it is cut short")
