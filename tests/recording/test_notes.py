import json

import pytest

from plantrc.importers.loading import load_dataset
from plantrc.recording.notes import add_note
from plantrc.recording.recorder import record_board
from plantrc.run.events import read_events
from support import HOUR


@pytest.fixture
def recorded(make_board, run):
    """From 02:00 to 04:00 on the rig's clock, which is 2 hours ahead of UTC."""
    board = make_board(period="60s", utc_offset="+02:00")
    board.start()
    record_board(board.client, run, 2 * HOUR)
    return board


def test_an_interval_may_be_written_in_many_ways_and_analysis_leaves_it_out(recorded, run, cli):
    for words in (
        ["10m", "0.5h"],
        ["2026-03-02T02:10", "2026-03-02 02:30:00"],
        ["2026-03-02T00:10Z", "2026-03-02 01:30:00+01:00"],
        ["2026-03-02 01:10", "2026-03-02 01:30", "--tz", "Europe/Brussels"],
    ):
        note = json.loads(cli("note", run, "Tür offen", "--json", "--exclude", *words).stdout)
        assert note == read_events(run)[-1] | {"written": [str(run)], "notices": []}
        assert read_events(run)[-1] == {
            "kind": "note",
            "time": "2026-03-02T01:59:00Z",
            "text": "Tür offen",
            "exclude": ["2026-03-02T00:10:00Z", "2026-03-02T00:30:00Z"],
        }
    assert load_dataset(run).n_rows == 120 - 21
    assert "00:00:00Z to 2026-03-02T01:59:00Z" in cli("note", run, "all", "--exclude", "start", "now").stdout


def test_a_mistaken_note_is_refused_and_not_logged(recorded, run, cli, tmp_path):
    before = read_events(run)
    for words, cause in (
        ([run, " "], "needs some text"),
        ([tmp_path, "x"], "not a run folder"),
        ([run, "x", "--exclude", "1h", "10m"], "ends before it begins"),
        ([run, "x", "--exclude", "2025-03-02", "2025-03-03"], "outside this run"),
        ([run, "x", "--exclude", "30d", "31d"], "outside this run"),
        ([run, "x", "--exclude", "02/03/2026", "now"], "is not a moment"),
        ([run, "x", "--exclude", "start", "999999999999d"], "is not a moment"),
    ):
        assert cause in cli("note", *words, fails=True).stderr
    assert read_events(run) == before


def test_notes_made_while_recording_stand_among_the_recorders_events(recorded, run):
    notes = []
    record_board(
        recorded.client, run, 4 * HOUR, on_progress=lambda _: notes.append(add_note(run, "two\nlines"))
    )
    assert len(notes) > 2 and [event for event in read_events(run) if event["kind"] == "note"] == notes
    assert read_events(run)[-1]["kind"] == "recording_ended"
