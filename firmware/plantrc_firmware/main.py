"""What MicroPython runs at boot: the firmware, on the real clock, serial link, flash and buses."""

import gc
import os
import sys
import time
from binascii import hexlify

import machine

import micropython

# For this long after boot Ctrl-C works, so that a board is never locked.
ESCAPE_WINDOW_MS = 2000
WATCHDOG_MS = 8000
CRASH_PAUSE_S = 5
# With less free, collecting only when the heap is full would leave it in scraps.
ROOMY_HEAP_BYTES = 96_000
# The way to the prompt that needs nothing of a particular chip is a restart that finds this file.
PROMPT_NAME = "to-prompt"


def run() -> None:
    # Collecting often while the code loads packs it closely, which leaves the rest of the heap in one piece.
    gc.threshold(4096)  # type: ignore[attr-defined]
    # Imported here, so that `boot` has dealt with its file before a host can send Ctrl-C.
    from plantrc_firmware.board import Board
    from plantrc_firmware.clock import Uptime
    from plantrc_firmware.commands import Commands
    from plantrc_firmware.server import Server
    from plantrc_firmware.stdio_link import StdioLink
    from plantrc_firmware.storage import Storage

    watchdog = machine.WDT(timeout=WATCHDOG_MS)

    def ticks_while_starting_ms() -> int:
        """With failing chips a start can take long, but each of its slow steps looks at the clock."""
        watchdog.feed()
        return time.ticks_ms()  # type: ignore[attr-defined,no-any-return]

    storage = Storage(".")
    uptime = Uptime(ticks_while_starting_ms, time.sleep_ms)  # type: ignore[attr-defined]
    board = Board(uptime, storage, machine, hexlify(machine.unique_id()).decode())
    uptime.ticks_ms = time.ticks_ms  # type: ignore[attr-defined]
    link = StdioLink()
    commands = Commands(board)
    server = Server(commands, link)
    gc.collect()
    free_bytes = gc.mem_free()  # type: ignore[attr-defined]
    gc.threshold(free_bytes // 4 if free_bytes < ROOMY_HEAP_BYTES else -1)  # type: ignore[attr-defined]
    can_escape, has_crashed = True, False
    try:
        while server.replying or not commands.exit_requested:
            wait_ms = board.step()
            watchdog.feed()
            if can_escape and uptime.now_ms() > ESCAPE_WINDOW_MS:
                # A flipped bit or a stray mpremote call must not end an experiment, or the holding after it.
                micropython.kbd_intr(-1)
                can_escape = False
            if not server.step():
                link.wait(min(wait_ms, ESCAPE_WINDOW_MS), server.replying)
    except Exception:
        has_crashed = True
        raise
    finally:
        # Pins keep their levels at the prompt, which after Ctrl-C would leave the pump running.
        if not has_crashed:
            micropython.kbd_intr(-1)  # a host sends it again and again
        board.hardware.shut_down(to_safe=not has_crashed)
    board.shut_down()
    storage.open(PROMPT_NAME, "wb").close()


def stop_watchdog() -> None:
    """MicroPython has no call for it. A Pico has a register, and an ESP32 takes a longer timeout."""
    if sys.platform == "rp2":
        clear_bits = 0x400DB000 if "RP2350" in sys.implementation._machine else 0x4005B000
        machine.mem32[clear_bits] = 1 << 30
    else:
        machine.WDT(timeout=86_400_000)


def boot() -> None:
    if PROMPT_NAME in os.listdir():
        os.remove(PROMPT_NAME)
        return
    try:
        run()
    except Exception as error:
        # Stopping at the prompt would freeze the chamber for good; a reset resumes the experiment.
        sys.print_exception(error)  # type: ignore[attr-defined]
        time.sleep(CRASH_PAUSE_S)
    machine.reset()


try:
    boot()
except KeyboardInterrupt:
    micropython.kbd_intr(-1)
    stop_watchdog()
    raise
