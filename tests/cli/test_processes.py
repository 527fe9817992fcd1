"""`plantrc sim` and `plantrc record` as real processes, killed for real."""

import json
import signal
import socket
import subprocess
from contextlib import ExitStack

import pandas as pd
import pytest

from plantrc.rig.loading import reference_rig_text
from plantrc.run.account import account_for
from plantrc.run.events import read_events
from support import PLANTRC, wait_until


@pytest.fixture
def spawn(tmp_path):
    with ExitStack() as stack:

        def start(*args):
            process = subprocess.Popen([PLANTRC, *args], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def test_every_sample_is_stored_once_or_accounted_for_whatever_is_killed(spawn, cli, tmp_path):
    run, sim_command = tmp_path / "run", ("sim", "--dir", "flash", "--speed", "300", "--control")
    sim = spawn(*sim_command)
    port = sim.stdout.readline().strip()

    def status():
        return json.loads(cli("status", "--port", port, "--json").stdout)

    def stored_rows():
        return (
            len(pd.read_parquet(run / "samples", columns=["seq"])) if (run / "events.jsonl").exists() else 0
        )

    def record_some():
        before, recorder = stored_rows(), spawn("record", "run", "--port", port)
        wait_until(lambda: stored_rows() > before)
        return recorder

    cli("init", tmp_path)
    (tmp_path / "same.toml").write_text(reference_rig_text(), encoding="utf-8")
    (tmp_path / "other.toml").write_text(reference_rig_text("5s"), encoding="utf-8")
    assert "0 files changed" in cli("flash", "--rig", "same.toml", "--port", port).stdout
    assert "end plantrc sim" in cli("flash", "--rig", "other.toml", "--port", port, fails=True).stderr
    with socket.create_connection(("127.0.0.1", int(port.rpartition(":")[2]))):  # left open by a relay
        cli("upload", tmp_path / "schedule.csv", "--port", port, "--start")
    wait_until(lambda: status()["unrecorded_samples"] > 200)
    assert status()["simulation"] == "control" and status()["readings"]["leaf_thickness_1"]["value"] < 150

    recorder = record_some()
    recorder.kill()
    recorder.wait()
    recorder = record_some()
    assert "another plantrc record" in cli("record", run, "--port", port, fails=True).stderr
    cli("note", run, "the door was open")
    sim.kill()
    sim.wait()
    wait_until(lambda: read_events(run)[-1]["kind"] == "link_lost")
    assert spawn(*sim_command).stdout.readline().strip() == port
    wait_until(lambda: any(event["kind"] == "link_restored" for event in read_events(run)))
    assert status()["running"]  # through the recorder, which holds the port
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(30) == 0 and "The experiment goes on" in recorder.stdout.read()
    assert status()["running"]

    recorder = record_some()
    cli("stop", "--port", port)
    assert recorder.wait(30) == 0 and account_for(run).ok
    samples = pd.read_parquet(run / "samples")
    (gap,) = [event for event in read_events(run) if event["kind"] == "gap"]
    assert gap["cause"] == "power cut or reset"
    assert list(samples.seq) == [*range(gap["seq"]), *range(gap["seq"] + gap["count"], status()["samples"])]
    assert set(zip(samples.boot, samples.time_source, strict=True)) == {(1, "host"), (2, "host")}


def test_a_terminated_command_takes_its_workers_and_scratch_files_along(spawn, tmp_path):
    demo = spawn("demo", "--out", "out")
    wait_until(lambda: any(tmp_path.glob("out/.*/plant/samples")))
    demo.terminate()
    demo.communicate(timeout=60)  # a worker that lived on would keep the pipe open
    assert demo.returncode == 130 and not list((tmp_path / "out").iterdir())
