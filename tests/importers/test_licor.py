import struct
from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from importers.logs import LI6400_NAMES, LI6800_HEADER, li6400_header, li6400_log, li6400_row, li6800_row
from plantrc.errors import PlantrcError
from plantrc.importers import text_file
from plantrc.importers.importing import import_files
from plantrc.importers.loading import load_dataset
from plantrc.run.manifest import Column

ROWS = li6400_row("23:59:58", 598, 1.5) + '"23:59:59 leaf 2, wet"\n' + li6400_row("00:00:01", 601, -0.25)
LOG = li6400_header() + ROWS
SPRING_S = 1711846800  # 01:00 UTC, when clocks go forward in Brussels


def stamps(data):
    return [f"{moment:%d %H:%M:%S}" for moment in data.time_us.astype("datetime64[us]").tolist()]


def resaved(text, separator, decimal="."):
    rows = [line.replace('"', "").split("\t") for line in text.splitlines()]
    rows = [[cell.replace(".", decimal) if len(row) > 1 else cell for cell in row] for row in rows]
    quoted = [
        [f'"{cell}"' if separator in cell else cell for cell in row] + [""] * (9 - len(row)) for row in rows
    ]
    return "\ufeff" + "".join(separator.join(row) + "\r\n" for row in quoted)


@pytest.mark.parametrize(
    "content",
    [
        LOG,
        LOG.replace("\n", "\r"),
        LOG + "\0" * 99,
        resaved(LOG, ";", ","),
        resaved(LOG, ","),
        resaved(LOG, ",", ","),
        resaved(LOG, "\t").replace("00:00:01", "12:00:01 AM").replace("23:59:58", "11:59:58 PM"),
        LOG.replace("$STARTOFDATA$\n", ""),
        li6400_header("Wed Mar 13 2024 09:00:00") + LOG + li6400_header("Sat Mar 16 2024 09:00:00"),
    ],
)
def test_li6400_however_it_was_saved(load_text, content):
    data = load_text(content)
    assert stamps(data) == ["14 23:59:58", "15 00:00:01"]
    assert_array_equal(
        data.read(["Photo", "photosynthesis", "transpiration"]), [[1.5, -0.25]] * 2 + [[2.25] * 2]
    )
    assert [(event.time_us - data.time_us[0], event.text) for event in data.events] == [(1e6, "leaf 2, wet")]
    assert (data.columns["transpiration"], data.notices) == (Column("mmol/m²/s", "target"), ())


@pytest.mark.parametrize(
    ("rows", "expected", "notice"),
    [
        ([("23:55:00", 300), ("22:56:00", -3240)], ["14 22:56:00", "14 23:55:00"], "steps back by 59m"),
        ([("23:55:00", 300), ("15:56:00", 360)], ["14 15:56:00", "14 23:55:00"], "steps back"),
        ([("23:55:00", 300), ("14:56:00", -32040)], ["14 14:56:00", "14 23:55:00"], "steps back by 8h"),
        ([("23:55:00", 300), ("21:00:00", 76200)], ["14 23:55:00", "15 21:00:00"], None),
        ([("23:55:00", 300), ("23:56:00", 173160)], ["14 23:55:00", "16 23:56:00"], None),
        ([("00:10:00", 1200), ("23:11:00", -2340)], ["14 23:11:00", "15 00:10:00"], "steps back"),
        ([("23:55:00", ""), ("00:05:00", "")], ["14 23:55:00", "15 00:05:00"], None),
        ([("23:55:00", ""), ("23:00:00", "")], ["14 23:00:00", "14 23:55:00"], "steps back"),
        ([("23:55:00", ""), ("08:00:00", "")], ["14 23:55:00", "15 08:00:00"], "no date confirms it"),
    ],
)
def test_midnight_is_told_from_a_clock_set_back(load_text, rows, expected, notice):
    data = load_text(li6400_header() + "".join(li6400_row(*row) for row in rows))
    assert stamps(data) == expected
    assert notice in " ".join(data.notices) if notice else not data.notices


def test_an_appended_section_has_its_own_date_and_columns(load_text):
    names = ("HHMMSS", "Cond", "Photo", "plant")
    data = load_text(LOG + li6400_header("Mon Mar 18 2024 09:00:00", names) + '"09:01:00"\t0.25\t8\t"a b"\n')
    assert stamps(data)[-1] == "18 09:01:00"
    assert_array_equal(
        data.read(["Photo", "Cond", "PARi"]), [[1.5, -0.25, 8], [np.nan, np.nan, 0.25], [900, 900, np.nan]]
    )
    assert data.read_others()["plant"].to_pylist() == [None, None, "a b"]


def test_a_date_column_overrules_counting(load_text):
    names = [name.replace("FTime", "YYYYMMDD") for name in LI6400_NAMES]
    assert stamps(load_text(li6400_header(names=names) + li6400_row("23:59:00", 20240320))) == ["20 23:59:00"]


def test_constants_become_columns_and_their_changes_events(load_text):
    text = LOG.replace("$START", '"Const="\t308\t"Area"\t6\n$START') + '"Const="\t308\t"Area"\t2.5\n'
    data = load_text(text + li6400_row("00:00:04", 604))
    assert_array_equal(data.read(["Area"]), [[6, 6, 2.5]])
    assert data.events[-1] == (data.time_us[2], "Area = 2.5")


def test_a_cut_anywhere_in_the_last_line_loses_only_that_line(load_text):
    log = li6400_log(datetime(2024, 3, 14), range(7), range(7))
    for end in range(log.rindex("\n", 0, -1) + 2, len(log) - 1):
        data = load_text(log[:end])
        assert (data.n_rows, data.notices) == (6, ("left out line 12, the last, because it is cut short",))


def test_a_row_cut_by_a_power_failure_does_not_swallow_the_next_section(load_text):
    text = LOG + li6400_row("00:00:04", 604)[:19] + li6400_header("Sat Mar 16 2024 09:00:00")
    data = load_text(text + li6400_row("09:00:30", 30))
    assert stamps(data)[-2:] == ["15 00:00:01", "16 09:00:30"]
    assert "left out 1 line cut short or damaged, first line 9" in data.notices


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_remark_in_another_encoding_is_located_and_then_read_as_named(load_text, line_end):
    content = LOG.replace("wet", "5 µl").replace("\n", line_end).encode("cp1252")
    line = LOG[: LOG.index("wet")].count("\n") + 1
    with pytest.raises(PlantrcError, match=f"line {line}, is not UTF-8 text.*--encoding cp1252"):
        load_text(content)
    assert load_text(content, encoding="cp1252").n_rows == 2
    assert load_text(content, encoding="cp1252").events[0].text == "leaf 2, 5 µl"


def test_a_long_log_is_read_like_a_short_one(load_text):
    photos = np.arange(30_000) / 4
    data = load_text(li6400_log(datetime(2024, 3, 14, 23), [*photos[:-1], "1.#INF"], photos))
    assert_array_equal(np.diff(data.time_us), 3_000_000)
    assert_array_equal(data.read(["photosynthesis"]), [[*photos[:-1], np.nan]])
    assert "line 30005, column 'Photo': '1.#INF' is not a number" in data.notices[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (li6400_header(), "has no rows of data"),
        (LOG.replace("Thr Mar 14 2024", "yesterday"), "line 6: no line above gives the date"),
        (LOG.replace('\t"Status"', ""), "line 5: most rows below do not have the 6 columns"),
        (b"\x09\x00\x04\x00\x02\x00\x10\x00", "Use the text log"),
    ],
)
def test_li6400_faults_are_named(load_text, content, message):
    with pytest.raises(PlantrcError, match=message):
        load_text(content)


def test_li6800_keeps_to_unix_time_when_local_time_jumps(load_text):
    text = LI6800_HEADER + li6800_row(SPRING_S - 30) + "01:59:40\tclamped\nConst:S\t2\n"
    data = load_text(text + LI6800_HEADER + LI6800_HEADER + li6800_row(SPRING_S + 30.5, offset_h=2, a=8))
    assert data.time_us.tolist() == [(SPRING_S - 30) * 1e6, (SPRING_S + 30.5) * 1e6]
    assert (data.utc_offset_s, data.summer_shift_us.tolist()) == (3600, [0, 3600e6])
    assert data.events[0] == ((SPRING_S - 20) * 1e6, "clamped")
    assert data.events[1].text == "Const:S = 2"
    assert "local time jumps" in data.notices[0]
    names = ["A", "UserDefCon:A", "E", "transpiration", "Meas:TIME"]
    assert_allclose(data.read(names)[:, 1], [8, 4, 0.002, 2, SPRING_S + 30.5])
    assert data.columns["E"].unit == "mol m⁻² s⁻¹"


def test_li6800_with_unix_times_rounded_by_a_spreadsheet(load_text):
    rows = (li6800_row(SPRING_S + n).replace(str(SPRING_S + n), "1.71E+09") for n in (0, 60, 120))
    data = load_text(LI6800_HEADER + "".join(rows))
    assert (stamps(data)[-1], data.utc_offset_s) == ("31 02:02:00", None)
    assert "the dates are used" in data.notices[0]


def test_li6800_workbook_rows_that_were_never_calculated(save_workbook):
    text = LI6800_HEADER + li6800_row(SPRING_S) + li6800_row(SPRING_S + 60, e=0, a=0)
    sheets = {
        "Measurements": [line.split("\t") for line in text.splitlines()[4:]],
        "Remarks": [["02:00:30", "wet"]],
    }
    data = load_dataset(save_workbook(sheets))
    assert_array_equal(data.read(["A", "transpiration", "Offset"]), [[7.5, np.nan], [2, np.nan], [0, 0]])
    assert data.events == (((SPRING_S + 30) * 1e6, "wet"),)
    assert "never calculated" in data.notices[0]


def test_li6400_own_workbook(save):
    def record(kind, row, column, value):
        body = struct.pack("<HH3x", row, column) + value
        return struct.pack("<HH", kind, len(body)) + body

    def cell(row, column, value):
        if isinstance(value, str):
            return record(4, row, column, bytes([len(value)]) + value.encode())
        return record(6, row, column, struct.pack("<d2x", value))  # a formula, with its result

    rows = [
        ["OPEN 6.3.4"],
        ["Thr Mar 14 2024 23:50:00"],
        ["Obs", "HHMMSS", "FTime", "Photo"],
        ["in", "in", "in", "out"],
        ["Remark=", '"23:59:00 leaf 2"\n'],
        [1, "23:59:58", 598, 5.25],
        [2, "00:00:01", 601, -0.5],
    ]
    cells = (cell(row, *each) for row, values in enumerate(rows) for each in enumerate(values))
    data = load_dataset(save(b"\x09\0\4\0\x10\0\2\0" + b"".join(cells) + b"\x0a\0\0\0"))
    assert stamps(data) == ["14 23:59:58", "15 00:00:01"]
    assert_array_equal(data.read(["photosynthesis"]), [[5.25, -0.5]])
    assert [event.text for event in data.events] == ["leaf 2"]


@pytest.mark.parametrize(
    ("clock", "elapsed_s", "expected"),
    [
        ("02:21:00", 1260, "14 02:21:00"),  # set back by 13 hours, while FTime runs on
        ("14:20:00", "1.70E+05", "16 14:20:00"),  # a long pause, and FTime as a spreadsheet rounds it
        ("13:20:00", 170_400, "16 13:20:00"),  # a long pause in which summer time ended
    ],
)
def test_li6400_ftime_that_disagrees_with_the_clock(load_text, clock, elapsed_s, expected):
    rows = li6400_row("15:20:00", 1200) + li6400_row(clock, elapsed_s)
    data = load_text(li6400_header("Thr Mar 14 2024 15:00:00") + rows)
    assert set(stamps(data)) == {"14 15:20:00", expected}


def test_li6400_day_of_year_that_rounds_up_before_midnight(load_text):
    rows = '1\t"23:55:58"\t74.997\n2\t"23:59:58"\t75.000\n3\t"00:00:01"\t75.000\n'
    data = load_text(li6400_header(names=("Obs", "HHMMSS", "DOY")) + rows)
    assert stamps(data) == ["14 23:55:58", "14 23:59:58", "15 00:00:01"]


def test_li6800_with_garbled_units_keeps_its_standard_columns(load_text):
    data = load_text((LI6800_HEADER + li6800_row(SPRING_S)).encode("ascii", errors="replace"))
    assert_array_equal(data.read(["photosynthesis", "transpiration"]), [[7.5], [2]])


def test_labels_with_letters_are_not_failed_readings(load_text, tmp_path):
    plots = ["4", "4", "5a", "5b", "6"]
    rows = (f'1\t"23:51:0{n}"\t{plot}\n' for n, plot in enumerate(plots))
    data = load_text(li6400_header(names=("Obs", "HHMMSS", "Plot")) + "".join(rows))
    assert data.read_others()["Plot"].to_pylist() == plots
    import_files(data, tmp_path / "out.parquet")
    again = load_dataset(tmp_path / "out.parquet")
    assert (again.read_others()["Plot"].to_pylist(), list(again.columns)) == (plots, ["Obs"])


@pytest.mark.parametrize(("n_lost", "n_rows"), [(1, 6), (3, 5)])
def test_li6800_last_row_without_the_tab_that_ends_the_others(load_text, n_lost, n_rows):
    rows = (li6800_row(SPRING_S + n).replace("\t-\t", f"\t{1.125 * n:g}\t") for n in range(6))
    assert load_text((LI6800_HEADER + "".join(rows))[:-n_lost]).n_rows == n_rows


def test_rows_of_a_log_that_differ_in_quotes_and_padding_across_blocks(load_text, monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_CHARS", 300)
    rows = [li6400_row(f"23:51:{n:02}", 60 + n, photo=n) for n in range(40)]
    rows[5], rows[6] = rows[5].replace('"', ""), rows[6].replace("\n", "\t\t\n")
    rows[20] = rows[20].replace("111115", '"a\tb"')
    rows[21], rows[22] = rows[21].replace("\t2.25", ""), rows[22].replace("\n", "\t7\n")
    data = load_text(li6400_header() + "".join(rows))
    assert_array_equal(data.read(["Photo"]), [[*range(21), *range(23, 40)]])
    assert data.notices[0] == "left out 2 lines cut short or damaged, first line 27"
