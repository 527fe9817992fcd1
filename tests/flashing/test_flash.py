"""Real mpremote against the real interpreter with a littlefs image."""

import json
import re
import struct
import termios
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import pandas as pd
import pytest
from littlefs import LittleFS
from mpremote.transport_serial import SerialTransport

from firmware.rack import EVERY_DRIVER
from plantrc.board import ports
from plantrc.board.client import connect
from plantrc.board.connection import Connection
from plantrc.board.ports import LinkError
from plantrc.errors import PlantrcError
from plantrc.flashing import flash as flashing
from plantrc.flashing import installing
from plantrc.flashing.bundle import board_files
from plantrc.flashing.checkup import find_faults
from plantrc.flashing.prompt import Interpreter, Prompt
from plantrc.flashing.restarts import follow, keep_trying
from plantrc.rig.compiling import compile_rig
from plantrc.rig.loading import parse_rig, reference_rig_text
from plantrc.sim.bench import Bench
from plantrc.sim.folder import FolderStorage
from plantrc.sim.virtual_board import VirtualBoard
from support import ROOT, wait_until

RIG_TEXT = (ROOT / "tests" / "micropython" / "rig.toml").read_text(encoding="utf-8")
ARMV6M_MPY = 6 | 3 << 8 | 4 << 10
SCHEDULE = "day,time,light,temperature,action\n1,00:00,4,21,\n3,00:00,,,end\n"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "a.toml").write_text(RIG_TEXT, encoding="utf-8")
    (tmp_path / "b.toml").write_text(RIG_TEXT.replace('"loopback"', '"other"'), encoding="utf-8")
    (tmp_path / "schedule.csv").write_text(SCHEDULE)


def experiment(board):
    with connect(board.port) as client:
        return client.status().experiment


def test_a_bare_board_is_flashed_boots_records_and_is_guarded(bare, cli, files, tmp_path):
    port = ("--port", bare.port)
    flashed = json.loads(cli("flash", "--rig", "a.toml", *port, "--json").stdout)
    assert flashed["rig"] == "loopback" and flashed["changed_files"] > 20 and not flashed["has_schedule"]
    cli("upload", "schedule.csv", *port, "--start")
    cli("record", "run", *port, "--duration", "1s")
    samples = pd.read_parquet(tmp_path / "run" / "samples")
    assert len(samples) > 3 and samples.counter.diff().dropna().eq(1).all()

    assert "is running" in cli("flash", "--rig", "b.toml", *port, fails=True).stderr
    assert "is running" in cli("flash", "--rig", "b.toml", *port, "--discard", fails=True).stderr
    running = wait_until(lambda: (found := experiment(bare)).next_seq > found.stored_seq and found)
    assert running.running

    flashed = json.loads(cli("flash", "--rig", "b.toml", *port, "--replace", "--json").stdout)
    assert (flashed["rig"], flashed["changed_files"], flashed["has_schedule"]) == ("other", 2, False)
    assert (
        pd.read_parquet(tmp_path / f"unrecorded-{running.id}" / "samples").seq.max() >= running.next_seq - 1
    )
    assert experiment(bare) is None


def test_interruptions_damage_and_another_mpy_version_are_overcome(bare, cli, files, monkeypatch):
    port = ("--port", bare.port)
    with closing(Prompt(bare.port)) as prompt:
        prompt.write("main.py", b"print('blink')")
    write, written = Prompt.write, []

    def eventful_write(prompt, path, content):
        written.append(path)
        write(prompt, path, content[:-1] if len(written) in (3, 8) else content)
        if len(written) == 3:
            bare.power_off()
            bare.power_on()
            raise LinkError("the watchdog bit")

    def leave_at_once(*arguments):
        """No firmware answers in this test, so there is none to wait for."""
        with monkeypatch.context() as patch:
            patch.setattr(Connection, "max_tries", 1)
            leave_firmware(*arguments)

    leave_firmware = flashing._leave_firmware
    monkeypatch.setattr(flashing, "_leave_firmware", leave_at_once)
    monkeypatch.setattr(Prompt, "write", eventful_write)
    monkeypatch.setattr(Prompt, "interpreter", lambda prompt: Interpreter("2.0.0", 7))
    monkeypatch.setattr(flashing, "board_files", sources_for_protocol_only)
    assert "does not match its hash" in cli("flash", "--rig", "a.toml", *port, fails=True).stderr
    assert written[2] == written[3] and written.count(written[0]) == 1
    before = len(written)
    cli("flash", "--rig", "a.toml", *port)
    assert written[before:] == [written[7]]

    with connect(bare.port) as client:
        client.leave_to_prompt()
    with closing(keep_trying(lambda: Prompt(bare.port))) as prompt:
        assert prompt.read(installing.OTHER_MAIN_NAME) == b"print('blink')"
        assert {path.rpartition(".")[2] for path in prompt.paths_under("plantrc_protocol")} == {"py"}
        # Firmware that does not boot, with samples that nobody has fetched.
        waiting = {"experiment": {"id": "e1", "running": False, "stored_seq": 0, "next_seq": 9}}
        prompt.write("state.json", json.dumps(waiting).encode())
        prompt.write("main.py", b"import plantrc_firmware.broken")
    assert "holds experiment e1" in cli("flash", "--rig", "b.toml", *port, fails=True).stderr
    cli("flash", "--rig", "b.toml", *port, "--discard")
    assert experiment(bare) is None


def test_a_damaged_state_is_no_leave_to_erase_the_journal():
    prompt = Mock(
        names=lambda: ["state.json", "journal1-0-0-0"],
        hashes=lambda paths: {},
        read=lambda path: b"{",
        is_on_fat=lambda: False,
    )
    with pytest.raises(PlantrcError, match="holds a journal"):
        installing.install(prompt, {"rig.toml": b"another"}, False, print)
    prompt.rearrange.assert_not_called()


def sources_for_protocol_only(config, rig_text, mpy_version):
    """Sending all of it as source would take the stand-in prompt several seconds more."""
    source, compiled = board_files(config, rig_text, mpy_version), board_files(config, rig_text, 6)
    assert not any(path.endswith(".mpy") for path in source)
    return {
        **{path: content for path, content in source.items() if path.startswith("plantrc_protocol")},
        **{path: content for path, content in compiled.items() if not path.startswith("plantrc_protocol")},
    }


def test_a_bundle_is_compiled_and_holds_only_what_the_rig_needs():
    bundle = board_files(compile_rig(parse_rig(RIG_TEXT, "rig"), RIG_TEXT), RIG_TEXT, ARMV6M_MPY)
    assert [path for path in bundle if path.endswith(".py")] == ["main.py"]
    assert bundle["plantrc_firmware/drivers/ads1115.mpy"].startswith(b"M\x06")
    assert not [path for path in bundle if "interfaces" in path or "scd4x" in path]


def test_the_reference_rig_and_its_firmware_keep_to_the_flash_budget():
    text = reference_rig_text()
    flash = LittleFS(block_size=4096, block_count=352, read_size=32, prog_size=256, cache_size=1024)
    for path, content in board_files(compile_rig(parse_rig(text, "rig"), text), text, ARMV6M_MPY).items():
        flash.makedirs(f"/{path}".rpartition("/")[0], exist_ok=True)
        with flash.open(path, "wb") as file:
            file.write(content)
    assert 150 * 1024 < flash.used_block_count * 4096 <= 1408 * 1024 - FolderStorage.capacity_bytes


def test_a_board_is_followed_to_its_new_port_whatever_it_was_called(monkeypatch, tmp_path):
    def plug(*names):
        attached = [
            SimpleNamespace(device=name, vid=1, pid=1, serial_number=number, location=number)
            for name, number in zip(names, "ab", strict=True)
        ]
        monkeypatch.setattr(ports, "comports", lambda: attached)

    (tmp_path / "by-id").symlink_to("/dev/cu.made-up-3")
    for name in ("/dev/cu.made-up-3", "/dev/tty.made-up-3", str(tmp_path / "by-id")):
        plug("/dev/cu.made-up-3", "/dev/cu.made-up-4")
        find = follow(name)
        plug("/dev/cu.made-up-5", "/dev/cu.made-up-3")
        assert find() == "/dev/cu.made-up-5"


@pytest.mark.parametrize("damage", [struct.error, SyntaxError, termios.error])
def test_a_garbled_answer_or_a_vanishing_port_is_worth_another_try(bare, monkeypatch, damage):
    def fail(*arguments, **options):
        raise damage("as mpremote or pyserial would")

    monkeypatch.setattr(SerialTransport, "enter_raw_repl", fail)
    with pytest.raises(LinkError):
        Prompt(bare.port)


MOUNT_FAT = """
import vfs
class Disk:
    data = bytearray(128 * 512)
    def readblocks(self, block, buffer):
        buffer[:] = self.data[block * 512 : block * 512 + len(buffer)]
    def writeblocks(self, block, buffer):
        self.data[block * 512 : block * 512 + len(buffer)] = buffer
    def ioctl(self, operation, argument):
        return {4: 128, 5: 512}.get(operation, 0)
vfs.VfsFat.mkfs(Disk())
vfs.umount("/")
vfs.mount(vfs.VfsFat(Disk()), "/")
"""


def test_nothing_is_copied_to_a_board_whose_files_are_on_fat(bare):
    with closing(Prompt(bare.port)) as prompt:
        prompt.run(MOUNT_FAT)
        with pytest.raises(PlantrcError, match="are on FAT"):
            installing.install(prompt, {"main.py": b"pass"}, False, Mock())
        assert not prompt.names()


def test_a_virtual_board_takes_another_rig(cli, tmp_path):
    cli("init", ".")
    cli("upload", "schedule.csv", "--port", "sim", "--start")
    (tmp_path / "rig.toml").write_text(reference_rig_text("5s"), encoding="utf-8")
    assert "is running" in cli("flash", "--rig", "rig.toml", "--port", "sim", fails=True).stderr
    cli("record", "run", "--port", "sim", "--duration", "3s")
    with connect("sim") as board:
        board.connection.transport.wait_for_board(5000)
    cli("stop", "--port", "sim")
    assert "unrecorded samples" in cli("flash", "--rig", "rig.toml", "--port", "sim", fails=True).stderr
    cli("record", "run", "--port", "sim")
    assert not json.loads(cli("flash", "--rig", "rig.toml", "--port", "sim", "--json").stdout)["faults"]
    status = json.loads(cli("status", "--port", "sim", "--json").stdout)
    assert (status["sample_period_s"], status["state"], status["schedule_sha256"]) == (5, "idle", None)


def test_slow_sensors_are_waited_for_before_they_are_called_silent(tmp_path):
    VirtualBoard(tmp_path / "board", rig_text=EVERY_DRIVER).cut_power()
    with connect(f"sim:{tmp_path / 'board'}") as board:
        assert not list(find_faults(board))


def test_a_chamber_without_its_chips_or_a_thermometer_is_pointed_out(cli, tmp_path, monkeypatch):
    def build_without_dac_and_sht(bench):
        wire_channels(bench)
        for address in (0x44, 0x58):
            bench.kill_chip(1, address)

    wire_channels = Bench._wire_channels
    monkeypatch.setattr(Bench, "_wire_channels", build_without_dac_and_sht)
    text = re.sub(r"(?m)^.*air_temperature.*$", "", reference_rig_text())
    (tmp_path / "rig.toml").write_text(text, encoding="utf-8")
    said = cli("flash", "--rig", "rig.toml", "--port", "sim").stderr
    assert "No answer from humidity, the output temperature, the output humidity;" in said
    assert "Nothing trips if the chamber overheats" in said


def test_a_bad_rig_or_port_is_named_at_once(tmp_path, files):
    with pytest.raises(PlantrcError, match="cannot open"):
        flashing.flash(tmp_path / "a.toml", str(tmp_path / "no-port"))
    with pytest.raises(PlantrcError, match="not valid TOML"):
        flashing.flash(tmp_path / "schedule.csv", str(tmp_path / "no-port"))
