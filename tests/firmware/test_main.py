"""main.py under CPython: the unix port can neither be reset nor be interrupted by a byte on its link."""

import gc
import runpy
import sys
import time
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock, call

import pytest

from plantrc_firmware import stdio_link
from plantrc_firmware.board import Board
from plantrc_firmware.server import Server
from plantrc_protocol import messages
from plantrc_protocol.frames import Frame
from support import DAY, HOUR, ROOT


@pytest.fixture
def booting(board, monkeypatch):
    """Boots until a crash at 4 s. `turns` has, for each wait, the time and the calls to the interpreter."""
    bench, interpreter = board.virtual.bench, Mock()
    rigged = SimpleNamespace(interpreter=interpreter, turns=[], incoming=[], registers={}, ending=MemoryError)
    booted_ms = bench.utc_ms

    def wait(timeout_ms, replying):
        rigged.turns.append((bench.utc_ms - booted_ms, list(interpreter.mock_calls)))
        bench.sleep_ms(500)
        if bench.utc_ms - booted_ms > 4000:
            raise rigged.ending

    class Machine:
        WDT, reset, unique_id = interpreter.WDT, interpreter.reset, staticmethod(lambda: b"id")

        mem32 = rigged.registers

        def __getattr__(self, name):
            return getattr(bench.machine, name)

    link = Mock(read=lambda: rigged.incoming.pop() if rigged.incoming else b"", write=len, wait=wait)
    monkeypatch.chdir(board.folder)
    monkeypatch.setitem(sys.modules, "machine", Machine())
    monkeypatch.setitem(sys.modules, "micropython", interpreter)
    monkeypatch.setattr(stdio_link, "StdioLink", lambda: link)
    for name, stand_in in (("ticks_ms", bench.ticks_ms), ("sleep_ms", bench.sleep_ms), ("sleep", Mock())):
        monkeypatch.setattr(time, name, stand_in, raising=False)
    for name, stand_in in (("threshold", Mock()), ("mem_free", lambda: 150_000)):
        monkeypatch.setattr(gc, name, stand_in, raising=False)
    monkeypatch.setattr(sys, "print_exception", interpreter.print_exception, raising=False)
    rigged.boot = lambda: runpy.run_path(ROOT / "firmware" / "plantrc_firmware" / "main.py")
    return rigged


def test_a_watchdog_is_fed_and_after_the_escape_window_ctrl_c_is_off_and_a_crash_resets(board, booting):
    board.start()
    booting.boot()
    assert all((call.kbd_intr(-1) in calls) == (time_ms > 2000) for time_ms, calls in booting.turns)
    feeds = [calls.count(call.WDT().feed()) for _, calls in booting.turns]
    assert feeds == list(range(feeds[0], feeds[0] + len(feeds))) and len(feeds) > 4
    assert isinstance(booting.interpreter.print_exception.call_args.args[0], MemoryError)
    assert booting.interpreter.mock_calls[-1] == call.reset()


@pytest.mark.parametrize(("ending", "lamps"), [(MemoryError, 20), (KeyboardInterrupt, 0)])
def test_no_way_out_of_the_loop_leaves_the_chamber_taken_or_for_long_the_lamps_on(
    board, booting, ending, lamps
):
    bench, booting.ending = board.virtual.bench, ending
    board.virtual.run_for(8 * HOUR)
    assert bench.output_values()["light"] == 20
    with suppress(KeyboardInterrupt):
        booting.boot()
    assert not bench.is_closed(bench.rig.handover) and bench.output_values()["light"] == lamps


def test_ctrl_c_while_the_board_starts_puts_the_lamps_out(board, booting, monkeypatch):
    board.virtual.run_for(8 * HOUR)
    assert board.virtual.bench.output_values()["light"] == 20
    monkeypatch.setattr(Board, "rejoin", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        booting.boot()
    assert board.virtual.bench.output_values()["light"] == 0


def test_the_watchdog_runs_while_the_board_starts_and_a_slow_start_feeds_it(booting, monkeypatch):
    seen = []

    def rejoin(board):
        seen.append(list(booting.interpreter.mock_calls))
        board.uptime.now_ms()
        seen.append(list(booting.interpreter.mock_calls))
        raise OSError

    monkeypatch.setattr(Board, "rejoin", rejoin)
    booting.boot()
    assert seen[0][0] == call.WDT(timeout=8000) and seen[1] == [*seen[0], call.WDT().feed()]
    assert booting.interpreter.mock_calls[-1] == call.reset()


@pytest.mark.parametrize(
    ("platform", "chip", "registers"),
    [("rp2", "RP2040", {0x4005B000: 1 << 30}), ("rp2", "RP2350", {0x400DB000: 1 << 30}), ("esp32", "", {})],
)
def test_ctrl_c_leaves_no_watchdog_to_reset_the_prompt(booting, monkeypatch, platform, chip, registers):
    booting.ending = KeyboardInterrupt
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sys, "platform", platform)
        patch.setattr(sys.implementation, "_machine", f"A board with {chip}", raising=False)
        booting.boot()
    assert booting.registers == registers
    assert booting.interpreter.WDT.call_args == call(timeout=8000 if registers else DAY)


def test_an_answer_that_finds_no_memory_is_left_for_the_hosts_next_try():
    sent, request = [], Frame(messages.STATUS, 1, b"").encode()
    link = Mock(read=lambda: request, write=lambda data: sent.append(bytes(data)) or len(data))
    server = Server(Mock(carry_out=Mock(side_effect=[MemoryError, b"fine"])), link)
    server.step()
    server.step()
    assert sent == [Frame(messages.ACCEPTED, 1, b"fine").encode()]


def test_leaving_restarts_into_the_prompt_once(booting):
    booting.incoming.append(Frame(messages.EXIT, 1, b"").encode())
    booting.boot()
    calls = list(booting.interpreter.mock_calls)
    assert calls[-2:] == [call.kbd_intr(-1), call.reset()]
    booting.boot()
    assert booting.interpreter.mock_calls == calls and not booting.turns
    booting.boot()
    assert booting.turns
