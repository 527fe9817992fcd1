import json

from pytest import approx

from support import HOUR, SECOND, plantrc, steady_schedule


def pause(board, outage_ms=0):
    board.virtual.board.shut_down()
    assert not board.virtual.bench.is_closed(board.virtual.bench.rig.handover)
    board.power_cut(outage_ms)
    return board.virtual.bench


def test_a_virtual_board_goes_on_exactly_where_it_was_shut_down(board):
    board.start(steady_schedule(light=7, temperature=30))
    board.run_for(50 * SECOND + 300)
    before = board.virtual.bench.output_values()
    bench = pause(board)
    assert bench.output_values() == before and bench.is_closed(bench.rig.handover)
    board.run_for(2 * SECOND)
    assert board.seqs() == list(range(53)) and board.client.status().utc_ms == bench.utc_ms


def test_if_time_has_passed_it_boots_like_a_real_board(board):
    board.start()
    board.run_for(5 * SECOND)
    bench = pause(board, HOUR)
    assert not bench.is_closed(bench.rig.handover)
    assert board.client.status().utc_ms == approx(bench.utc_ms, abs=2)


def test_status_shows_readings_and_takes_none_of_the_boards_time(tmp_path):
    first, second = (json.loads(plantrc("status", "--port", f"sim:{tmp_path}", "--json")) for _ in range(2))
    assert first["readings"]["air_temperature"]["value"] == approx(18, abs=0.5)
    assert None not in [reading["value"] for reading in first["readings"].values()]
    assert first["board_utc"] == second["board_utc"]
