import os
import pty
import subprocess
import threading
import tty
from contextlib import closing

import pytest

from plantrc.board.connection import Connection
from plantrc.flashing.prompt import Prompt
from support import ROOT

STAND_INS = ROOT / "tests" / "micropython"
RESET_STATUS = 3


class LittlefsBoard:
    """A MicroPython process on a pty, which is started again whenever it resets."""

    def __init__(self, micropython, image):
        self._command = [micropython, "-X", "heapsize=400K", STAND_INS / "littlefs_board.py", image]
        self.image = image
        self._board_end, self._host_end = pty.openpty()
        tty.setraw(self._host_end)
        self.port = os.ttyname(self._host_end)
        self._thread = None

    def power_on(self):
        self._powered = True
        self._start()
        self._thread = threading.Thread(target=self._restart_on_reset)
        self._thread.start()

    def _start(self):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._board_end)
        self._process = subprocess.Popen(self._command, env={}, **streams)

    def _restart_on_reset(self):
        while self._process.wait() == RESET_STATUS and self._powered:
            self._start()

    def power_off(self):
        self._powered = False
        while self._thread and self._thread.is_alive():
            self._process.kill()
            self._thread.join(0.05)

    def close(self):
        self.power_off()
        os.close(self._board_end)
        os.close(self._host_end)


@pytest.fixture
def bare(tmp_path, monkeypatch, micropython):
    monkeypatch.setattr(Connection, "resend_after_silence_s", 0.15)
    monkeypatch.setattr(Prompt, "enter_timeout_s", 1.0)
    (tmp_path / "flash.img").write_bytes(b"\xff" * 1408 * 1024)
    with closing(LittlefsBoard(micropython, tmp_path / "flash.img")) as board:
        board.power_on()
        yield board
