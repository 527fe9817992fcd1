"""Large files take other routes than small ones, and must come to the same."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from plantrc.errors import PlantrcError
from plantrc.importers import csv_body, text_file

N_ROWS = 2_100
FRAME = pd.DataFrame({"time": pd.date_range("2024-05-13 23:00", periods=N_ROWS, freq="7s", unit="us")})
FRAME[["a", "b"]] = np.random.default_rng(0).normal(size=(N_ROWS, 2)).round(3)
LINES = FRAME.to_csv(index=False).splitlines(keepends=True)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_CHARS", 8_000)
    monkeypatch.setattr(text_file, "HEAD_CHARS", 30_000)
    monkeypatch.setattr(csv_body, "TYPED_FROM_BYTES", 0)


def with_line(number, text, replaces=0):
    return "".join([*LINES[: number - 1], text, *LINES[number - 1 + replaces :]])


@pytest.mark.parametrize(
    "text",
    [
        "".join(LINES),
        "".join(LINES).replace("\n", "\r\n").rstrip(),
        FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S"),
        FRAME.to_csv(index=False, date_format="%m/%d/%Y %I:%M:%S %p"),
        FRAME.assign(note='two\n"lines"').to_csv(index=False),
        with_line(1500, "# a,b,c\n\n \n" + LINES[0]),
        with_line(1500, LINES[1499].replace(",", ",+").replace("+-", "−"), replaces=1),
    ],
    ids=range(7),
)
def test_blocks_join_up(load_text, text):
    data = load_text(text)
    assert_array_equal(data.time_us, FRAME["time"].astype("int64"))
    assert_array_equal(data.read(["a", "b"]).T, FRAME[["a", "b"]])


def test_offsets_with_minutes(load_text):
    data = load_text(FRAME.to_csv(index=False, date_format="%Y/%m/%d %H:%M:%S -03:30"))
    assert_array_equal(data.time_us, FRAME["time"].astype("int64") + 12_600_000_000)


def test_short_rows_are_read_as_pandas_does(load_text):
    text = "".join(line.rpartition(",")[0] + "\r\n" if n % 9 == 8 else line for n, line in enumerate(LINES))
    data = load_text(text)
    assert_array_equal(data.read(["a", "b"]).T, pd.read_csv(io.StringIO(text))[["a", "b"]])
    assert "233 rows shorter than the header, first at line 9" in data.notices[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2024-05-14 09:00:00,1,ERR\n", "line 1900, column 'b': 'ERR'"),
        ("2024-05-14 09:61:00,1,2\n", "line 1900, column 'time'"),
        ("2024-05-14 09:00:00,1,2,3\n", "line 1900: '3' lies beyond"),
        ("2024-05-14 09:00:00,1,µ\n", "line 1900, is not UTF-8"),
    ],
)
def test_faults_far_down_name_their_line(load_text, line, message):
    with pytest.raises(PlantrcError, match=message):
        load_text(with_line(1900, line).encode("cp1252")).read(["b"])


@pytest.mark.parametrize("last", ["0.5", "2", ""])
def test_an_open_last_line_with_fewer_decimals_than_all_above_is_kept(load_text, last):
    data = load_text(FRAME.to_csv(index=False, float_format="%.3f").rpartition(",")[0] + f",{last}")
    assert_array_equal(data.read(["a", "b"])[:, -1], [FRAME["a"].iloc[-1], float(last or "nan")])
    assert data.notices == ("line 2101, the last, has no line end; check that its final value is whole",)
