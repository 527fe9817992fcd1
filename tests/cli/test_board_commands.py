import json
import re
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import plantrc
from plantrc.board import ports
from plantrc.board.connection import Connection
from plantrc.rig.loading import load_rig
from plantrc.schedule.csv_format import read_schedule

SIM = ("--port", "sim")


@pytest.fixture
def status(cli):
    cli("init", ".")
    return lambda: json.loads(cli("status", *SIM, "--json").stdout)


def test_every_public_name_can_be_imported():
    assert all(getattr(plantrc, name).__name__ == name for name in plantrc.__all__)
    assert not hasattr(plantrc, "nothing")


def test_init_writes_the_reference_experiment_and_overwrites_nothing(cli):
    cli("init", "exp")
    assert load_rig("exp/rig.toml").sample_period_ms == 1000
    assert read_schedule("exp/schedule.csv").rows[-1].time_ms == 8 * 86_400_000
    Path("exp/rig.toml").unlink()
    Path("exp/schedule.csv").write_text("mine")
    assert "already exists" in cli("init", "exp", fails=True).stderr
    assert "already exists" in cli("schedule", "random", "-o", "exp/schedule.csv", fails=True).stderr
    assert [path.read_text() for path in Path("exp").iterdir()] == ["mine"]


def test_schedule_random_keeps_to_the_rig_beside_it(cli):
    cli("init", "exp")
    rig = Path("exp/rig.toml")
    rig.write_text(rig.read_text("utf-8").replace("[11, 33]", "[16, 24]"), "utf-8")
    cli("schedule", "random", "-o", "exp/mild.csv", "--duration", "2d", "--day", "light", "3", "4")
    table = pd.read_csv("exp/mild.csv", comment="#")
    assert 16 <= table.temperature.min() < 16.5 and 23.5 < table.temperature.max() <= 24
    assert set(table.light.dropna()) == {0, 3, 4}


def test_an_experiment_from_upload_to_stop_loses_nothing_between_commands(cli, status):
    assert status()["state"] == "idle"
    assert "no schedule" in cli("start", *SIM, fails=True).stderr
    assert "SIMULATED" in cli("upload", "schedule.csv", *SIM).stdout
    cli("start", *SIM)
    assert "90 SIMULATED samples" in cli("record", "run", *SIM, "--duration", "90s").stdout
    assert (status()["state"], status()["elapsed_s"], status()["simulated"]) == ("playing", 90, True)
    assert json.loads(cli("record", "run", *SIM, "--duration", "5m", "--json").stdout)["samples"] == 300
    assert "stopped" in cli("stop", *SIM).stdout
    cli("stop", *SIM)
    samples = pd.read_parquet("run/samples")
    assert list(samples.seq) == list(range(300)) and set(samples.time_source) == {"host"}


def test_a_new_virtual_board_takes_the_rig_beside_the_schedule_and_an_old_one_says_so(cli, status):
    rig = Path("rig.toml")
    rig.write_text(rig.read_text("utf-8").replace('"1s"', '"10s"'), "utf-8")
    assert cli("upload", "schedule.csv", *SIM).stderr == ""
    rig.write_text(rig.read_text("utf-8").replace('"10s"', '"20s"'), "utf-8")
    assert "rig.toml is not the rig that this board has" in cli("upload", "schedule.csv", *SIM).stderr
    assert status()["sample_period_s"] == 10


def test_a_running_experiment_is_replaced_only_when_told_and_its_samples_are_saved(cli, status):
    cli("upload", "schedule.csv", *SIM, "--start")
    first = status()["experiment_id"]
    transport = ports.open_transport("sim")
    transport.wait_for_board(70_000)
    transport.close()
    Path("hot.csv").write_text("time,light,temperature,humidity,action\n0:00,0,45,50,\n24:00,,,,end\n")
    assert "add --replace" in cli("upload", "schedule.csv", *SIM, fails=True).stderr
    assert "add --replace" in cli("start", *SIM, fails=True).stderr
    assert (
        "hot.csv, line 2: temperature: 45 is outside"
        in cli("upload", "hot.csv", *SIM, "--replace", fails=True).stderr
    )
    Path("over.csv").write_text("time,light,temperature,humidity,action\n0:00,0,20,50,\n0:01,,,,end\n")
    assert "ends at 00:01" in cli("upload", "over.csv", *SIM, "--replace", "--start", fails=True).stderr
    assert (status()["experiment_id"], status()["running"], status()["unrecorded_samples"]) == (
        first,
        True,
        70,
    )

    replaced = cli("start", *SIM, "--replace", "--json")
    assert json.loads(replaced.stdout)["experiment_id"] != first
    assert f"70 unrecorded samples in unrecorded-{first}" in replaced.stderr
    assert list(pd.read_parquet(f"unrecorded-{first}/samples").seq) == list(range(70))


@pytest.mark.parametrize(
    ("port", "message"),
    [
        ("no/such/port", "cannot open no/such/port"),
        ("odd://x", "cannot open odd://x"),
        ("loop://", "no answer from"),
    ],
)
def test_a_port_without_a_board_gives_a_message(cli, monkeypatch, port, message):
    monkeypatch.setattr(Connection, "resend_after_silence_s", 0.01)
    assert message in cli("status", "--port", port, fails=True).stderr


def test_the_one_attached_pico_is_found(cli, monkeypatch):
    attached = [SimpleNamespace(device="mouse", vid=1, pid=2, serial_number=None, location=None)]
    monkeypatch.setattr(ports, "comports", lambda: attached)
    assert "--port sim" in cli("status", fails=True).stderr
    attached.append(SimpleNamespace(device="COM3", vid=0x2E8A, pid=5, serial_number=None, location=None))
    assert ports.find_port() == "COM3"
    attached.append(SimpleNamespace(device="COM4", vid=0x2E8A, pid=5, serial_number=None, location=None))
    assert "COM3, COM4" in cli("status", fails=True).stderr


def test_a_card_with_files_on_it_is_used_only_after_erase_card(cli, status):
    status()
    card = Path(".plantrc-sim/card.img")
    card.write_bytes(file_system := bytes(510) + b"\x55\xaa")
    assert re.search(r"Alone +about \d+h.* in flash, as the SD card holds other", cli("status", *SIM).stdout)
    assert "Go on?" in cli("erase-card", *SIM, fails=True).stderr and card.read_bytes() == file_system
    assert re.search(r"Alone +about 77d.* on the SD card", cli("erase-card", *SIM, "--yes").stdout)


def test_clear_trips_ends_a_latched_trip(cli, status):
    cli("upload", "schedule.csv", *SIM, "--start")
    safety, trip = Path(".plantrc-sim/safety.json"), load_rig("rig.toml").trip_names[0]
    safety.write_text(json.dumps(json.loads(safety.read_bytes()) | {"trips": [trip]}))
    assert f"TRIPPED     {trip}" in cli("status", *SIM).stdout
    assert "TRIPPED" not in cli("clear-trips", *SIM).stdout and status()["trips"] == []


def test_sim_refuses_to_change_what_a_folder_is(cli, status):
    status()
    assert "not a virtual board's folder" in cli("sim", "--dir", ".", fails=True).stderr
    assert "clips on the plant" in cli("sim", "--dir", ".plantrc-sim", "--control", fails=True).stderr
    assert "speed must be above 0" in cli("sim", "--dir", ".plantrc-sim", "--speed", "0", fails=True).stderr
