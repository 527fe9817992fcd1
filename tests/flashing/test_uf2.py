import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantrc.board import ports
from plantrc.errors import PlantrcError
from plantrc.flashing import flash as flashing
from plantrc.flashing import uf2

RP2040, RP2350, SAMD21 = 0xE48BFF56, 0xE48BFF59, 0x68ED2B88


def image(family=RP2040, blocks=3):
    return b"".join(
        b"UF2\nWQ]\x9e"
        + struct.pack("<6I", 0x2000, 0x10000000 + 256 * n, 256, n, blocks, family)
        + bytes(476)
        + b"0o\xb1\n"
        for n in range(blocks)
    )


@pytest.fixture
def drive(tmp_path):
    (tmp_path / "RPI-RP2").mkdir()
    (tmp_path / "RPI-RP2" / "INFO_UF2.TXT").write_text("UF2 Bootloader v3.0\nBoard-ID: RPI-RP2\n")
    return tmp_path / "RPI-RP2"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>", "not a whole UF2"),
        (image()[:1024], "2 of its 3 blocks"),
        (image(SAMD21), "another chip"),
        (image(RP2350), "is for an RP2350"),
    ],
    ids=["page", "short", "samd", "pico2"],
)
def test_a_wrong_image_is_not_written(cli, tmp_path, drive, content, message):
    cli("init", ".")
    (tmp_path / "m.uf2").write_bytes(content)
    assert message in cli("flash", "--rig", "rig.toml", "--uf2", "m.uf2", "--drive", drive, fails=True).stderr
    assert len(list(drive.iterdir())) == 1


def test_the_image_goes_to_the_drive_and_flashing_goes_on_at_the_port_that_appears(
    cli, tmp_path, drive, bare, monkeypatch
):
    class Port:
        device, vid, pid, serial_number, location = bare.port, 1, 1, None, None

    def stop_at_the_firmware(port, *rest):
        raise PlantrcError(f"reached {port}")

    cli("init", ".")
    (tmp_path / "m.uf2").write_bytes(image())
    monkeypatch.setattr(uf2, "_MOUNTS", [str(tmp_path.relative_to("/") / "*")])
    monkeypatch.setattr(ports, "comports", lambda: [Port] * (drive / "micropython.uf2").exists())
    monkeypatch.setattr(flashing, "_leave_firmware", stop_at_the_firmware)
    assert "BOOTSEL mode; give it" in cli("flash", "--rig", "rig.toml", fails=True).stderr
    assert f"reached {bare.port}" in cli("flash", "--rig", "rig.toml", "--uf2", "m.uf2", fails=True).stderr
    assert (drive / "micropython.uf2").read_bytes() == image()


@given(st.integers(0, 1535), st.binary(min_size=1, max_size=4))
def test_a_damaged_image_is_read_or_refused(tmp_path_factory, offset, junk):
    path = tmp_path_factory.getbasetemp() / "fuzzed.uf2"
    path.write_bytes(image()[:offset] + junk + image()[offset + len(junk) :])
    try:
        assert uf2.read_image(path).chip in ("RP2040", "RP2350")
    except PlantrcError as error:
        assert str(path) in str(error)
