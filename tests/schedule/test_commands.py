import json
import time

import pytest
from openpyxl import Workbook

from plantrc.schedule.csv_format import read_schedule

# Temperature follows the light by an hour on the second day.
BY_HAND = """day,time,light,temperature,humidity,action
1,00:00,0,20,50,
1,06:00,20,,,
1,16:00,0,,,
2,06:00,20,,,
2,10:00,30,,,
2,11:00,20,25,,
2,12:00,,20,,
2,16:00,0,,,
3,00:00,,,,end
"""


def test_a_schedule_is_written_only_to_a_new_csv_file(cli):
    cli("schedule", "diurnal", "-o", "s.csv")
    assert "name the file s.csv" in cli("schedule", "diurnal", "-o", "s.xlsx", fails=True).stderr
    assert "already exists" in cli("schedule", "diurnal", "-o", "s.csv", fails=True).stderr


def test_the_summary_agrees_with_a_calculation_by_hand(cli, tmp_path):
    (tmp_path / "s.csv").write_text(BY_HAND)
    summary = json.loads(cli("schedule", "show", "s.csv", "--json").stdout)
    assert summary["daily_light_mol_m2"] == pytest.approx([20 * 15 * 0.036, 21 * 15 * 0.036])
    assert summary["outputs"]["temperature"] == {
        "unit": "°C",
        "min": 20,
        "mean": pytest.approx(20 + 5 / 48),
        "max": 25,
    }
    # FAO-56, annex 2, table 2.3: saturation is 2.338 kPa at 20 °C and 3.168 kPa at 25 °C.
    assert (summary["vpd"]["min"], summary["vpd"]["max"]) == pytest.approx((1.169, 1.584), abs=0.001)
    assert summary["correlations"] == [
        {"first": "light", "second": "temperature", "r": pytest.approx(1), "lag_s": 3600}
    ]


def test_what_the_board_would_slow_down_is_pointed_out(cli):
    cli("schedule", "uniform", "-o", "s.csv", "--duration", "1m", "--step", "200ms", "--night", "light", 0, 9)
    shown = " ".join(cli("schedule", "show", "s.csv", "-o", "s.svg").stderr.split())
    assert "light switches back sooner than its relays may" in shown and "for 100% of the time" in shown


def test_a_forgotten_dusk_is_pointed_out(cli, tmp_path):
    (tmp_path / "s.csv").write_text(BY_HAND.replace("1,16:00,0,,,\n", ""))
    notices = json.loads(cli("schedule", "show", "s.csv", "--json").stdout)["notices"]
    assert notices == ["The plant has no night for 1d 10h, from day 1 on."]


def test_a_workbook_reads_like_its_csv(tmp_path):
    from datetime import time as time_of_day

    book = Workbook()
    book.active.append(["Chamber B"])
    for line in BY_HAND.splitlines():
        book.active.append(
            [
                time_of_day.fromisoformat(c) if ":" in c else int(c) if c.isdigit() else c
                for c in line.split(",")
            ]
        )
    book.save(tmp_path / "s.xlsx")
    (tmp_path / "s.csv").write_text(BY_HAND)
    assert read_schedule(tmp_path / "s.xlsx") == read_schedule(tmp_path / "s.csv")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set")
def test_summer_time_moves_nothing(cli, tmp_path, make_board, monkeypatch, request):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        cli("schedule", "diurnal", "-o", "s.csv", "--abrupt", "--dawn", "07:00")
        saturday_ms = 1_774_735_200_000  # 28 March 2026, 23:00 CET; the clocks change that night
        board = make_board(period="30m", utc_ms=saturday_ms, utc_offset="+01:00")
        board.start(read_schedule(tmp_path / "s.csv"))
        lamps = []
        for minutes in (7 * 60 + 59, 2):
            board.run_for(minutes * 60_000)
            lamps.append(board.client.status().requested[0])
    assert lamps == [0, 20]
