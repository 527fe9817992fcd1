import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plantrc.errors import PlantrcError
from plantrc.importers.loading import load_dataset

HEADER = "time,clip,par\n"
ROWS = ["2024-05-13 10:00:00,200.25,1500\n", "2024-05-13 10:30:00,-0.5,\n", "2024-05-14 00:00:00,1234.5,0\n"]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
TIMES = np.array([row[:19] for row in ROWS], "datetime64[us]").astype(np.int64)
VALUES = [[200.25, -0.5, 1234.5], [1500, np.nan, 0]]


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


def column_of(*cells, delimiter=";"):
    return f"time{delimiter}x\n" + "".join(f"{row}{delimiter}{cell}\n" for row, cell in enumerate(cells))


SAME_TABLE = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("1500", "1.500"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1500", '"1,500"'),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "separator hint": "sep=;\n" + EUROPEAN,
    "title": "Strawberries; week 1, bay 2\n\n" + CLEAN,
    "details": "Date,2024-06-01,\nSerial,123,\n2024-06-01,,\nTime zone,UTC,\n,,\n" + CLEAN,
    "group names": "when,plant,light\n" + CLEAN,
    "units": HEADER + "UTC,µm,1\n,Avg,Avg\n" + BODY,
    "comments": '# a,"b\n' + HEADER + ROWS[0] + "#" + ROWS[0] + ROWS[1] + ROWS[2],
    "code fence": f"```csv\n{CLEAN}```",
    "empty rows": HEADER + "\n" + ROWS[0] + ",,\n\n" + ROWS[1] + ROWS[2] + ",,\n",
    "line of spaces": HEADER + ROWS[0] + "  \n" + ROWS[1] + ROWS[2],
    "empty columns": each_line(lambda line: f",{line},"),
    "trailing separator on rows": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator on header": HEADER.replace("\n", ",\n") + BODY.rstrip(),
    "short row": CLEAN.replace("-0.5,", "-0.5"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "row numbers": "," + HEADER + "".join(f"{number},{row}" for number, row in enumerate(ROWS)),
    "row names from R": HEADER + "".join(f'"{number + 7}",{row}' for number, row in enumerate(ROWS)),
    "numbered by #": "#," + HEADER + "".join(f"x,{row}" for row in ROWS),
    "notes": "note," + HEADER + f'"a,\nb",{ROWS[0]}5" pot,{ROWS[1]},{ROWS[2]}',
    "typographic minus": CLEAN.replace("-0.5", "−5E-1").replace("1500", "+1.5e+3"),
    "two files joined": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "totals without a time": CLEAN + ",1434.25,1500\n",
    **{
        f"missing as {word}": CLEAN.replace("-0.5,", f"-0.5,{word}")
        for word in ("NAN", '"NAN"', "#N/A", "-", " n/a ", "Null")
    },
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(load_text, name):
    dataset = load_text(SAME_TABLE[name])
    assert list(dataset.columns) == ["clip", "par"]
    assert_array_equal(dataset.time_us, TIMES)
    assert_array_equal(dataset.read(["clip", "par"]), VALUES)


def test_units_row_gives_units(load_text):
    columns = load_text(HEADER + ",[µm],-\n" + BODY).columns
    assert [column.unit for column in columns.values()] == ["µm", None]


def test_names_may_be_numbers(load_text):
    assert list(load_text("when,400,410\n" + BODY).columns) == ["400", "410"]


def test_a_first_row_without_a_time_is_not_taken_for_units(load_text):
    assert "left out 1 row with no time, first at line 2" in load_text(HEADER + ",1,1\n" + BODY).notices


def test_booleans(load_text):
    assert_array_equal(load_text(column_of("TRUE", "false", "", "True")).read(["x"]), [[1, 0, np.nan, 1]])


@pytest.mark.parametrize("junk", ["ERR", "#DIV/0!", "<0.1", "1.2.3", "12 mm", "inf", "1e999", "0x10", "1_0"])
@pytest.mark.parametrize("blank", ["\n", " \n"])
def test_junk_is_an_error_only_for_the_column_that_holds_it(load_text, junk, blank):
    dataset = load_text("Title\n" + HEADER + ROWS[0] + blank + ROWS[1].replace("-0.5", junk) + ROWS[2])
    assert_array_equal(dataset.read(["par"]), VALUES[1:])
    with pytest.raises(PlantrcError, match=rf"table\.csv, line 5, column 'clip': '{junk}' is"):
        dataset.read(["clip"])


def test_a_sensor_that_is_mostly_dead_does_not_vanish(load_text):
    with pytest.raises(PlantrcError, match="line 4, column 'x': 'ERR'"):
        load_text(column_of("0.5", "0.6", *["ERR"] * 1000)).read(["x"])


def test_text_columns_are_named_in_a_notice(load_text):
    dataset = load_text(column_of("12 mm", "13 mm"))
    assert not dataset.columns
    assert "do not hold numbers: x" in dataset.notices[-1]


@pytest.mark.parametrize(
    ("cell", "delimiter", "with_point", "with_comma"),
    [("1.234", ";", 1.234, 1234), ("1,234", "\t", 1234, 1.234), ('"1,234"', ",", 1234, 1.234)],
)
def test_an_ambiguous_number_is_not_guessed(load_text, cell, delimiter, with_point, with_comma):
    text = column_of("7", cell, delimiter=delimiter)
    with pytest.raises(PlantrcError, match=r"line 3.*--decimal"):
        load_text(text).read(["x"])
    assert load_text(text, decimal=".").read(["x"])[0, 1] == with_point
    assert load_text(text, decimal=",").read(["x"])[0, 1] == with_comma


def test_a_point_between_commas_is_decimal(load_text):
    assert load_text(column_of("1.234", delimiter=",")).read(["x"]) == 1.234


def test_one_cell_anywhere_shows_the_decimal_mark(load_text):
    assert load_text(column_of(*["1,234"] * 501, "0,5")).read(["x"])[0, 0] == 1.234


def test_one_mistyped_cell_does_not_turn_decimals_into_thousands(load_text):
    with pytest.raises(PlantrcError, match=r"line 2.*'1\.234' may have decimals or thousands"):
        load_text(column_of("1.234", "0,5", "1.235")).read(["x"])


def test_mixed_decimal_marks(load_text):
    with pytest.raises(PlantrcError, match=r"line 4.*'2\.5' does not fit the decimal mark ','"):
        load_text(column_of("0,5", "1,5", "2.5")).read(["x"])


def test_a_repeated_name_blocks_only_itself(load_text):
    dataset = load_text("time,a,b,a\n0,1,2,3\n")
    assert dataset.read(["b"]) == 2
    with pytest.raises(PlantrcError, match="2 columns named 'a'"):
        dataset.read(["a"])


def test_rows_are_sorted_stably_and_repeated_times_kept(load_text):
    dataset = load_text(HEADER + ROWS[2] + ROWS[0] + ROWS[0].replace("1500", "7"))
    assert_array_equal(dataset.read(["par"]), [[1500, 7, 0]])
    assert dataset.notices == (
        "the clock steps back by 14h at line 3; all rows are kept, sorted by time",
        "kept 1 row with the same time as another row, first at line 4",
    )


@pytest.mark.parametrize("tail", ["2024-05-1", "2024-05-14 00:30:00,12", '2024-05-14 00:30:00,12,"4'])
def test_a_cut_last_line_loses_only_itself(load_text, tail):
    dataset = load_text(CLEAN + tail)
    assert_array_equal(dataset.time_us, TIMES)
    assert dataset.notices == ("left out line 5, the last, because it is cut short",)


def test_slow_imports_stay_off_the_path_of_a_plain_table(tmp_path):
    (path := tmp_path / "plain.csv").write_text(
        "time,x\n" + "2024-05-13 10:00,1.5\n2024-05-13 10:01,2\n" * 2000
    )
    code = (
        "import sys; from plantrc.importers.loading import load_dataset;"
        "load_dataset(sys.argv[1]).read(['x']); print({'pandas', 'pyarrow.compute'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "set()"


def test_a_given_decimal_mark_that_a_file_lacks_says_what_to_do(load_text):
    with pytest.raises(PlantrcError, match=r"'1\.5' does not fit .* one by one"):
        load_text("time,x\n0,1.5\n1,2.5\n", decimal=",").read(["x"])


def test_naming_utf_8_keeps_its_mark_out_of_the_first_name(load_text):
    assert list(load_text("\ufeffa,time\n1,0\n2,1\n", encoding="UTF8").columns) == ["a"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_by_the_user(load_text, encoding):
    content = CLEAN.replace("clip", "µm").encode(encoding)
    with pytest.raises(PlantrcError, match="--encoding"):
        load_text(content)
    assert_array_equal(load_text(content, encoding=encoding).read(["µm", "par"]), VALUES)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (HEADER, {}, "no rows of data"),
        (BODY, {}, "no header row"),
        (CLEAN.replace(",", " "), {}, "separated by commas, semicolons or tabs"),
        (b"PK\x03\x04\x14\x00", {}, "as a workbook; it may be damaged"),
        (b"\x7fELF\x02\x00\x00\x01", {}, "binary"),
        (b"PAR1\x15\x04", {}, "as Parquet; it may be cut short"),
        (CLEAN + "Total,1,2\n", {}, "line 5, column 'time': 'Total' is not a date"),
        (CLEAN.replace("200.25", "200,25"), {}, "line 2: '1500' lies beyond"),
        ("note," + HEADER + "".join(f'",{row}' for row in ROWS[:2]) + "a," + ROWS[2], {}, "line 2: a quote"),
        (CLEAN, {"encoding": "klingon"}, "not a known text encoding"),
        (CLEAN, {"decimal": ";"}, "--decimal is"),
        (CLEAN, {"date_order": "ydm"}, "--date-order is"),
    ],
)
def test_what_cannot_be_read_is_explained(load_text, content, options, message):
    with pytest.raises(PlantrcError, match=message):
        load_text(content, **options)


def test_paths_that_hold_no_table(tmp_path):
    with pytest.raises(PlantrcError, match="No such file"):
        load_dataset(tmp_path / "absent.csv")
    with pytest.raises(PlantrcError, match="a folder with neither"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("site", ["cann_river", "goodwin_island", "millet_lysimeters"])
def test_real_tables_match_pandas(shared_data, site):
    path = shared_data / "reservoirs" / site / "table.csv"
    expected = json.loads((shared_data / "reservoirs" / "expected.json").read_text())[f"{site}/table.csv"]
    frame = pd.read_csv(path)
    dataset = load_dataset(path)
    names = expected["state"] + expected["inputs"]
    assert (dataset.n_rows, list(dataset.columns), dataset.notices) == (expected["rows"], names, ())
    assert_array_equal(dataset.time_us.astype("datetime64[us]"), pd.to_datetime(frame["timestamp"]))
    assert_allclose(dataset.read(names), frame[names].to_numpy().T, rtol=1e-12)


@pytest.mark.parametrize(("last", "n_rows"), [("5", 12), ("54", 13), ("0", 13)])
def test_a_last_value_cut_before_its_decimal_mark(load_text, last, n_rows):
    rows = "".join(f"2024-05-13 10:{n:02},{50 + n / 4:g}\n" for n in range(12))
    assert load_text(f"time,a\n{rows}2024-05-13 10:12,{last}").n_rows == n_rows
