"""The firmware's own main.py under the real interpreter, talking over a pty to the real commands."""

import json
import os
import pty
import subprocess
import time
import tty
from contextlib import closing

import mpy_cross
import numpy as np
import pandas as pd
import pytest

from plantrc.board.client import connect
from plantrc.board.connection import BoardRefused
from plantrc.rig.compiling import compile_rig
from plantrc.rig.loading import parse_rig
from plantrc.run.account import account_for
from plantrc.run.events import read_events
from plantrc_protocol import messages
from plantrc_protocol.frames import Frame
from support import PLANTRC, ROOT, documented_vectors, plantrc, wait_until

# A sawtooth of two seconds, so that any moment of any day has steps, a ramp and a repeat.
SCHEDULE = """day,time,light,temperature,action
1,00:00:00,0,15,
1,00:00:01,8,,
1,00:00:02,,25,ramp
1,00:00:02,,,repeat 2s
3,00:00:00,,,end
"""
RESET_STATUS = 3  # how the stand-in for machine.reset() ends the process
SEARCH_PATH = ":".join(str(ROOT / folder) for folder in ("tests/micropython", "firmware", "protocol"))


class UnixBoard:
    def __init__(self, micropython, flash):
        self._command = [
            micropython,
            "-X",
            "heapsize=200K",
            ROOT / "firmware" / "plantrc_firmware" / "main.py",
        ]
        self._flash = flash
        flash.mkdir()
        rig_text = (ROOT / "tests" / "micropython" / "rig.toml").read_text(encoding="utf-8")
        (flash / "rig.toml").write_text(rig_text, encoding="utf-8")
        (flash / "rig.json").write_text(json.dumps(compile_rig(parse_rig(rig_text, "rig"), rig_text)))
        self._board_end, self.host_end = pty.openpty()
        tty.setraw(self.host_end)
        self.port = os.ttyname(self.host_end)
        self.power_on()

    def power_on(self):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._board_end)
        self.process = subprocess.Popen(
            self._command, cwd=self._flash, env={"MICROPYPATH": SEARCH_PATH}, **streams
        )

    def power_off(self):
        self.process.kill()
        self.process.wait()

    def next_seq(self):
        with connect(self.port) as client:
            return client.status().experiment.next_seq

    def close(self):
        self.power_off()
        os.close(self._board_end)
        os.close(self.host_end)


@pytest.fixture
def running(micropython, tmp_path):
    with closing(UnixBoard(micropython, tmp_path / "flash")) as board:
        (tmp_path / "schedule.csv").write_text(SCHEDULE)
        plantrc("upload", tmp_path / "schedule.csv", "--port", board.port, "--start")
        yield board


def gap_causes(run):
    """A busy computer may make the interpreter miss a deadline."""
    assert account_for(run).ok
    return {event["cause"] for event in read_events(run) if event["kind"] == "gap"} - {"board too busy"}


def test_it_plays_and_samples_and_the_recorder_gets_every_sample_once(running, tmp_path):
    run = tmp_path / "run"
    plantrc("record", run, "--port", running.port, "--duration", "2s")
    os.write(running.host_end, bytes(range(256)) * 4)
    plantrc("record", run, "--port", running.port, "--duration", "5s")

    samples = pd.read_parquet(run / "samples")
    assert gap_causes(run) == set()
    assert list(samples.counter) == list(range(1, len(samples) + 1)) and len(samples) > 30
    assert (samples.loopback == samples.applied_temperature).all()
    assert np.allclose(samples.air_temperature, -45 + 175 * 0xBEEF / 65535)
    phase_s = (samples.time - samples.time.dt.floor("2s")).dt.total_seconds()
    assert np.median(abs(samples.loopback - (15 + 5 * phase_s))) < 0.1
    assert ((phase_s >= 1) == (samples.applied_light == 8)).mean() > 0.9
    assert 0 < time.time() - samples.time.iloc[-1].timestamp() < 30
    assert json.loads((run / "manifest.json").read_text())["simulated"] is False


def test_a_host_that_asks_and_never_reads_does_not_stall_it(running):
    payload = messages.encode_request(messages.READ_FILE, 0, 0)
    before, from_s = running.next_seq(), time.monotonic()
    for sequence in range(100):  # a hundred answers are several times what a pty holds
        os.write(running.host_end, Frame(messages.READ_FILE, sequence, payload).encode())
        time.sleep(0.02)
    elapsed_s = time.monotonic() - from_s
    with connect(running.port) as client:
        counter = client.status().readings[0]
    assert counter - before > 0.5 * elapsed_s / 0.1


def test_the_recorder_waits_out_a_power_cut_and_the_host_supplies_the_lost_time(running, tmp_path):
    run = tmp_path / "run"
    plantrc("record", run, "--port", running.port, "--duration", "1s")
    command = [PLANTRC, "record", run, "--port", running.port]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
        try:
            assert b"samples over" in recorder.stderr.readline()
            running.power_off()
            running.power_on()
            wait_until(lambda: pd.read_parquet(run / "samples").boot.max() == 2)
            recorder.terminate()
            assert recorder.wait(60) == 0
        finally:
            recorder.kill()
    samples = pd.read_parquet(run / "samples")
    assert gap_causes(run) == {"power cut or reset"}
    assert dict(zip(samples.boot, samples.time_source, strict=True)) == {1: "host", 2: "host"}
    assert samples.time.is_monotonic_increasing
    assert 0 < time.time() - samples.time.iloc[-1].timestamp() < 30


def test_it_leaves_to_the_prompt_only_once_stopped(running):
    with connect(running.port) as client:
        with pytest.raises(BoardRefused, match="is running"):
            client.connection.request(messages.EXIT)
        client.stop(client.status().experiment.id)
        client.connection.request(messages.EXIT)
    assert running.process.wait(30) == RESET_STATUS


def test_the_documented_vectors_hold_under_micropython(micropython):
    script = f"""
from plantrc_protocol.frames import Decoder, Frame
for kind, sequence, payload, line in {documented_vectors()!r}:
    frame = Decoder().feed(b"~junk\\xff" + line)[-1]
    print(Frame(kind, sequence, payload).encode() == line and frame.payload == payload)
"""
    output = subprocess.check_output([micropython, "-c", script], env={"MICROPYPATH": SEARCH_PATH}, text=True)
    assert output.split() == ["True"] * len(documented_vectors())


def test_every_board_file_compiles_for_a_pico(tmp_path):
    sources = [*(ROOT / "firmware").rglob("*.py"), *(ROOT / "protocol").rglob("*.py")]
    assert len(sources) > 20
    for source in sources:
        assert mpy_cross.run("-march=armv6m", "-o", str(tmp_path / "out.mpy"), str(source)).wait() == 0
