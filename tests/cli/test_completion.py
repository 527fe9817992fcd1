"""Completion, asked for as the shells ask for it."""

from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import serial
from click.testing import CliRunner

from plantrc.board import ports
from plantrc.cli.main import main
from plantrc.run.imports import import_path
from plantrc.run.manifest import Column, Manifest


@pytest.fixture
def ask(cli):
    def run(instruction, **variables):
        result = CliRunner().invoke(main, env={"_PLANTRC_COMPLETE": instruction, **variables})
        assert (result.exit_code, result.stderr) == (0, "")
        return result.stdout

    return run


@pytest.fixture
def complete(ask):
    """A space in the line is where bash cuts it, which it also does around `:` and `=`."""

    def run(line):
        words = f"plantrc {line}"
        answer = ask("bash_complete", COMP_WORDS=words, COMP_CWORD=str(words.count(" ")))
        return [each.removeprefix("plain,") for each in answer.strip().splitlines()]

    return run


@pytest.fixture
def data(cli):
    columns = {"leaf_1": Column(role="state"), "leaf_1_raw": Column(role="raw"), "par": Column(role="input")}
    Manifest("e", "b", "0.1", True, "2026-01-01T00:00:00Z", 1000, 0, "", "", "", columns).save(Path("run"))
    imported = import_path(Path("run"), "licor")
    imported.parent.mkdir()
    pd.DataFrame({"leaf_vpd": [1.0]}).to_parquet(imported)
    pd.DataFrame({"Air temp": [1.0], "fold": [1]}).to_parquet("table.parquet")
    Path("broken.parquet").write_text("PAR1")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("st", ["start", "status", "stop"]),
        ("schedule d", ["diurnal"]),
        ("eval run --sp", ["--split"]),
        ("train run --readout b", ["best", "board"]),
        ("eval r", ["file,r"]),
        ("record r", ["dir,r"]),
        ("eval run --tz Europe/Bru", ["Europe/Brussels"]),
        ("eval run --tasks targets,p", ["targets,polynomial", "targets,properties"]),
        ("eval run --split ", ["days", "last:0.25", "column:"]),
        ("eval run --split last :", ["0.25"]),
        ("eval table.parquet --split column : f", ["fold"]),
        ("eval run --split last : 0.25 --target p", ["par"]),
        ("eval run --state le", ["leaf_1", "leaf_vpd"]),
        ("eval run --state = le", ["leaf_1", "leaf_vpd"]),
        ("eval run --input =", ["leaf_1", "par", "leaf_vpd"]),
        ("train table.parquet --state A", ["'Air temp'"]),
        ("eval broken.parquet --state ", []),
        ("eval missing --duration nonsense --state ", []),
    ],
)
def test_bash_is_offered(data, complete, line, expected):
    assert complete(line) == expected


def test_ports_are_listed_and_never_opened(complete, monkeypatch):
    pico = SimpleNamespace(device="COM3", vid=0x2E8A, pid=5, serial_number=None, location=None)
    monkeypatch.setattr(ports, "comports", lambda: [pico])
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: pytest.fail("a port was opened"))
    assert complete("status --port ") == ["COM3", "sim"]
    assert complete("status --port sim --j") == ["--json"] and not Path(ports.SIM_FOLDER).exists()


def test_zsh_and_fish_are_offered_the_same(data, ask):
    line = "plantrc eval run --target p"
    assert ask("zsh_complete", COMP_WORDS=line, COMP_CWORD="4").split() == ["plain", "par", "_"]
    assert ask("fish_complete", COMP_WORDS=line, COMP_CWORD="p").split() == ["plain,par"]
    assert "--port=sim" in ask("zsh_complete", COMP_WORDS="plantrc stop --port=s", COMP_CWORD="2").split()
