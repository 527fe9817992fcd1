"""Finding the board again among other USB devices, all of them made up."""

import errno
import termios
from threading import Event
from types import SimpleNamespace

import pandas as pd
import pytest
from serial import SerialException

from plantrc.board import client, ports
from plantrc.board.ports import LinkError, find_port
from plantrc.errors import PlantrcError
from plantrc.recording.recorder import record_board
from plantrc.run.events import read_events
from support import MINUTE

PICO, CH340, ARDUINO = (0x2E8A, 0x0005), (0x1A86, 0x7523), (0x2341, 0x0043)


class Usb:
    def __init__(self, monkeypatch):
        self.plugged, self.opened = {}, []
        monkeypatch.setattr(ports, "comports", lambda: list(self.plugged.values()))
        monkeypatch.setattr(client, "open_transport", self.open)

    def plug(self, name, usb_id, socket, board=None, serial_number=None):
        self.plugged[name] = SimpleNamespace(
            device=name,
            vid=usb_id[0],
            pid=usb_id[1],
            serial_number=serial_number,
            location=socket,
            board=board,
        )

    def open(self, name):
        self.opened.append(name)
        device = self.plugged[name]

        def write(data):
            if self.plugged.get(name) is not device:
                raise OSError("unplugged")
            if device.board:
                device.board.write(data)

        other_end = device.board or SimpleNamespace(read=lambda: b"", wait_for_board=None)
        return SimpleNamespace(
            write=write, read=other_end.read, wait_for_board=other_end.wait_for_board, close=lambda: None
        )


@pytest.fixture
def usb(monkeypatch):
    return Usb(monkeypatch)


def record_with_replugging(board, usb, run, *steps):
    """Everything is unplugged after the first samples. Each wait for the board then takes one of `steps`."""
    waiting, steps = Event(), list(steps)
    waiting.wait = lambda timeout: board.run_for(MINUTE) or (steps.pop(0)() and False)
    board.start()
    board.client.reopen("/dev/made-up-0")
    usb.opened.clear()
    pulled = []

    def pull(recording):
        if recording.samples and not pulled:
            pulled.append(usb.plugged.pop("/dev/made-up-0"))

    record_board(board.client, run, 10 * MINUTE, on_progress=pull, stop=waiting)
    assert not steps and list(pd.read_parquet(run / "samples").seq) == list(range(600))
    return [event.get("port", event["kind"]) for event in read_events(run) if "link" in event["kind"]]


def test_a_pico_is_found_under_a_new_name_and_whatever_took_the_old_one_is_not_opened(board, usb, run):
    usb.plug("/dev/made-up-0", PICO, "1-1", board, "E66")
    links = record_with_replugging(
        board,
        usb,
        run,
        lambda: usb.plug("/dev/made-up-0", ARDUINO, "1-1"),
        lambda: usb.plug("/dev/made-up-1", PICO, "1-2", serial_number="E77"),
        lambda: usb.plug("/dev/made-up-2", PICO, "1-3", board, "E66"),
    )
    assert usb.opened == ["/dev/made-up-2"] and links == ["link_lost", "/dev/made-up-2"]


def test_of_bridges_with_no_serial_number_only_newcomers_are_asked_and_not_for_ever(make_board, usb, run):
    board, other = make_board(), make_board()
    other.start()
    usb.plug("/dev/made-up-0", CH340, "1-1", board)
    usb.plug("/dev/made-up-1", CH340, "1-2")
    record_with_replugging(
        board,
        usb,
        run,
        lambda: usb.plug("/dev/made-up-0", CH340, "1-3", other),
        *[lambda: None] * 4,
        lambda: usb.plug("/dev/made-up-2", CH340, "1-4", board),
    )
    assert usb.opened == ["/dev/made-up-0"] * 3 + ["/dev/made-up-2"]
    assert other.client.status().experiment.stored_seq == 0


def test_a_new_experiment_on_the_same_board_ends_the_recording(board, run):
    experiment = board.start()

    def restart(recording):
        if recording.samples == 40 and board.client.status().experiment.id == experiment.id:
            board.client.stop(experiment.id)
            board.client.fetch(experiment.id, *[board.client.status().experiment.next_seq] * 2)
            board.start()

    with pytest.raises(PlantrcError, match="no longer holds experiment"):
        record_board(board.client, run, on_progress=restart)
    assert len(pd.read_parquet(run / "samples")) == 40


def test_a_board_is_preferred_to_a_bridge_and_a_runs_own_board_to_another(usb):
    usb.plug("uno", ARDUINO, "1")
    with pytest.raises(PlantrcError, match="no board is attached"):
        find_port()
    usb.plug("esp32", CH340, "2")
    assert find_port() == "esp32"
    usb.plug("first", PICO, "3", serial_number="AA")
    assert find_port() == "first"
    usb.plug("second", PICO, "4", serial_number="BB")
    assert find_port("bb") == "second"
    with pytest.raises(PlantrcError, match=r"several boards.*first, second"):
        find_port()


def test_rts_is_never_set_while_dtr_is_clear(monkeypatch, tmp_path):
    class Lines:
        def __init__(self):
            vars(self).update(seen=[], is_open=False)

        def __setattr__(self, name, value):
            vars(self)[name] = value
            if self.is_open:
                self.seen.append((self.dtr, self.rts))

        def open(self):
            self.is_open = True

        def close(self):
            self.dtr = False  # as Windows does, before RTS

    lines = Lines()
    with monkeypatch.context() as patch:
        patch.setattr(ports.serial, "serial_for_url", lambda *_, **__: lines)
        ports.SerialTransport("made-up").close()
    assert lines.seen == [(True, True), (True, False), (False, False)]
    with pytest.raises(LinkError, match="no such port"):
        ports.SerialTransport(str(tmp_path / "nothing"))


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (SerialException(errno.EBUSY, "could not open port"), "another program"),
        (SerialException(errno.EACCES, "could not open port"), "dialout"),
        (termios.error(errno.EIO, "Input/output error"), "no serial port"),
        # As on Windows.
        (
            SerialException(f"could not open port 'COM3': {PermissionError(13, 'Verweigert')!r}"),
            "another program",
        ),
        (SerialException(f"could not open port 'COM3': {FileNotFoundError(2, 'Fehlt')!r}"), "no such port"),
    ],
)
def test_why_a_port_does_not_open_is_said_on_every_system(monkeypatch, error, said):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(ports.serial, "serial_for_url", fail)
    with pytest.raises(LinkError, match=said):
        ports.SerialTransport("made-up")


def test_windows_has_several_spellings_of_a_port(monkeypatch):
    monkeypatch.setattr(ports, "sys", SimpleNamespace(platform="win32"))
    assert {ports.listed_name(name) for name in ("COM12", "com12", r"\\.\COM12")} == {"COM12"}
