"""How commands report, fail and show progress."""

import errno
import io
import json
import subprocess
import sys
from pathlib import Path

import click
import pytest

from plantrc.cli import progress
from plantrc.cli.command import command
from plantrc.cli.main import main
from plantrc.cli.outcome import Outcome, command_line, notify
from plantrc.errors import PlantrcError
from support import wait_until


@pytest.fixture
def run_as_command(cli, monkeypatch):
    def run(work, *args, **expected):
        monkeypatch.setitem(main.commands, "try", command("try", doing="Trying")(work))
        return cli("try", *args, **expected)

    return run


def noisy():
    notify("early")
    progress.counting("Steps")(1, 2)
    result = {"score": float("nan"), "ci": [0.1, float("inf")], "name": "NaN", "notices": ["late"]}
    return Outcome(result, "a table", ["late"], {Path("out"): "rows", None: "nothing"}, "plantrc stop")


def test_results_are_on_stdout_and_notices_on_stderr(run_as_command):
    result = run_as_command(noisy)
    assert result.stdout == "a table\nWrote out: rows\nNext: plantrc stop\n"
    assert result.stderr == "Note: early\nNote: late\n"


def test_json_is_one_strict_document_with_every_notice_and_path(run_as_command):
    result = run_as_command(noisy, "--json")
    assert json.loads(result.stdout) == {
        "score": None,
        "ci": [0.1, None],
        "name": "NaN",
        "notices": ["early", "late"],
        "written": ["out"],
    }
    assert result.stderr == "Note: early\nNote: late\n"


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (PlantrcError("no board"), 1, "Error: no board"),
        (PermissionError(errno.EACCES, "Permission denied", "a.csv"), 1, "Error: a.csv: Permission denied"),
        (OSError(errno.EIO, "I/O error", ".a.tmp", None, "a.csv"), 1, "Error: a.csv: I/O error"),
        (OSError(errno.ENOSPC, "No space left"), 1, "Error: No space left"),
        (MemoryError(), 1, "Error: out of memory; close other programs, or use less data"),
        (click.Abort(), 1, "Aborted!"),
        (click.UsageError("give one"), 2, "Error: give one"),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_each_ending_has_its_status_and_one_message(run_as_command, error, status, message):
    def fail():
        raise error

    result = run_as_command(fail, "--json", fails=True)
    assert (result.exit_code, result.stdout, result.stderr.splitlines()[-1]) == (status, "", message)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval data --report old.html", "old.html already exists"),
        ("eval data --export full", "full is not empty"),
        ("eval data --report x --export x", "named for two outputs"),
        ("eval data --report x.pdf", "name the file x.html"),
        ("import data -o x.csv", "name the file x.parquet"),
        ("train data -o data --overwrite", "which is being read"),
        ("train data -o data/model", "data is a file, not a folder"),
        ("predict data data -o old", "old already exists"),
        ("schedule show data -o old.png", "old.png already exists"),
    ],
)
def test_an_output_is_refused_before_the_input_is_read(cli, line, message):
    Path("full").mkdir()
    for name in ("data", "old", "old.html", "old.png", "full/mine"):
        Path(name).write_text("unreadable")
    assert message in cli(*line.split(), fails=True).stderr


@pytest.mark.parametrize("option", ["--tasks targets,foo", "--alpha -1"])
def test_a_malformed_value_is_refused_before_the_input_is_read(cli, option):
    Path("data").write_text("unreadable")
    result = cli("eval", "data", *option.split(), fails=True)
    assert result.exit_code == 2 and option.split()[0] in result.stderr


def test_commands_that_only_write_have_json_too(cli):
    assert json.loads(cli("init", ".", "--json").stdout)["written"] == ["rig.toml", "schedule.csv"]
    arguments = ("schedule", "diurnal", "--duration", "1d")
    assert json.loads(cli(*arguments, "-o", "s.csv", "--json").stdout)["written"] == ["s.csv"]
    assert json.loads(cli(*arguments, "--json").stdout)["csv"] == cli(*arguments).stdout
    assert cli(*arguments).stdout == Path("s.csv").read_text("utf-8")


def test_a_next_step_can_be_pasted():
    assert (
        command_line("upload", Path("my plan.csv"), port="sim") == 'plantrc upload "my plan.csv" --port sim'
    )


@pytest.fixture
def terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    with click.Context(main):
        yield Terminal()


def test_on_a_terminal_a_bar_pulses_and_then_fills(terminal, monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_DELAY_S", 0)
    with progress.working("Reading"):
        wait_until(lambda: "Reading" in terminal.getvalue())
        progress.counting("Shuffling")(1, 4)
        wait_until(lambda: "Shuffling" in terminal.getvalue() and "25%" in terminal.getvalue())


def test_quick_work_shows_no_bar_and_does_not_wait_for_it(terminal, monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_DELAY_S", 1000)
    with progress.working("Reading"):
        progress.counting("Shuffling")(1, 4)
    assert terminal.getvalue() == ""


def test_worker_processes_leave_ctrl_c_to_the_command():
    script = """
import signal, joblib
from plantrc.processes import start_in_processes
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
parallel = joblib.Parallel(2, return_as="generator")
(theirs,) = start_in_processes(parallel, [joblib.delayed(signal.getsignal)(signal.SIGINT)])
print(theirs is signal.SIG_IGN, signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "True"]
