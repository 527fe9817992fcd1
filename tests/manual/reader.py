"""Somebody who types what a page shows, in order, in one folder."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

from click.testing import CliRunner

from manual.pages import steps
from plantrc.board import ports
from plantrc.cli.main import main
from support import wait_until

OUTPUT_OPTIONS = ("-o", "--out", "--report", "--export")
PICO_USB_ID = {"vid": 0x2E8A, "pid": 0x0005}

# The command for lines that need a process. Like the one in this process, it sees no real board.
_PLANTRC = f"""#!{sys.executable}
from serial.tools import list_ports
list_ports.comports = list
from plantrc.cli.main import main
main(prog_name="plantrc")
"""


class Reader(ExitStack):
    """Bash reads every line. A plain `plantrc` line then runs in this process, which saves its imports.

    Loopback ports are changed to free ones. A step that names any other address or a device is refused, so
    a page needs a `stand_in` for those.
    """

    def __init__(self, page, folder, monkeypatch):
        super().__init__()
        self.page = page
        self.names = {}  # what the page's Python has defined
        self.drives = folder / "drives"  # where a Pico in BOOTSEL mode is looked for
        self._monkeypatch, self._aside = monkeypatch, folder / "aside"
        self._stand_ins, self._own_addresses, self._answers, self._outputs = {}, set(), {}, {}
        for made in (self.drives, self._aside, folder / "work"):
            made.mkdir()
        (self._aside / "plantrc").write_text(_PLANTRC, "utf-8")
        (self._aside / "plantrc").chmod(0o755)
        monkeypatch.setenv("PATH", f"{self._aside}:{Path(sys.executable).parent}", prepend=":")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("plantrc.flashing.uf2._MOUNTS", [str(self.drives.relative_to("/") / "*")])
        monkeypatch.chdir(folder / "work")
        self.attach(None)
        for port in set(re.findall(r"127\.0\.0\.1:(\d+)", " ".join(step.text for step in steps(page)))):
            self._stand_ins[rf"\b{port}\b"] = self.free_address().partition(":")[2]

    def attach(self, port, once=lambda: True):
        """Makes `port` the one attached board."""
        board = SimpleNamespace(device=port, serial_number=None, location=None, **PICO_USB_ID)
        self._monkeypatch.setattr(ports, "comports", lambda: [board] if port and once() else [])

    def free_address(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self._own_addresses.add(address)
        return address

    def stand_in(self, pattern, replacement):
        assert any(re.search(pattern, step.text) for step in steps(self.page)), f"no step has {pattern}"
        self._stand_ins[pattern] = replacement

    def answer(self, words, *lines):
        """What is typed at the prompts of the commands that have these words."""
        self._answers[words] = "".join(f"{line}\n" for line in lines)

    def output(self, words):
        """The stdout of the first command that had these words."""
        return next(output for text, output in self._outputs.items() if words in text)

    def json(self, words="--json"):
        return json.loads(self.output(words))

    def follow(self):
        to_run = [step for step in steps(self.page) if step.is_run]
        assert to_run, f"{self.page.name} shows nothing to run"
        texts = [self.as_typed(step.text) for step in to_run]
        for text in texts:
            foreign = set(re.findall(r"(?<=://)[^/\s'\"]+|/dev/(?:tty|cu|serial)\S*", text))
            assert foreign <= self._own_addresses, f"{self.page.name} needs a stand-in for {text}"
        for step, text in zip(to_run, texts, strict=True):
            try:
                if step.is_python:
                    exec(compile("\n" * (step.line - 1) + text, self.page, "exec"), self.names)
                else:
                    self._type(text, self.as_typed(step.shown))
            except Exception as error:
                error.add_note(f"{self.page.name}, line {step.line}: {step.text}")
                raise

    def as_typed(self, text):
        """With the stand-ins and the free ports."""
        for pattern, replacement in self._stand_ins.items():
            text = re.sub(pattern, replacement, text)
        return text

    def _type(self, text, shown):
        lexer = shlex.shlex(text, punctuation_chars=True)
        operators = [word for word in lexer if word[0] in lexer.punctuation_chars]
        typed = next((lines for words, lines in self._answers.items() if words in text), "")
        if operators == ["&"]:
            self._start(text, shown)
            return
        if text.startswith("plantrc ") and not operators:
            stdout, screen = self._run_plantrc(text, typed)
        else:
            stdout, screen = self._run_in_bash(text, typed)
        assert _shows(screen, shown), f"it printed:\n{screen}"
        self._outputs[text] = stdout

    def _run_plantrc(self, text, typed):
        _, *words, _ = _bash(f"printf '%s\\0' {text}").stdout.split("\0")
        result = CliRunner().invoke(main, words, typed, catch_exceptions=False, prog_name="plantrc")
        assert result.exit_code == 0, result.output
        if "--json" in words:
            json.loads(result.stdout)
        for option, path in zip(words, map(Path, words[1:]), strict=False):
            if option in OUTPUT_OPTIONS:
                assert any(path.iterdir()) if path.is_dir() else path.stat().st_size, f"{path} is empty"
        return result.stdout, result.output

    def _run_in_bash(self, text, typed):
        """Its variables and its folder carry over to the next step."""
        saved = self._aside / "variables"
        done = _bash(f"set -a\n{text}\nenv -0 > {shlex.quote(str(saved))}", typed)
        for variable in saved.read_text("utf-8").split("\0")[:-1]:
            self._monkeypatch.setenv(*variable.split("=", 1))
        self._monkeypatch.chdir(os.environ["PWD"])
        return done.stdout, done.stdout + done.stderr

    def _start(self, text, shown):
        """A program in the background is ready once it has printed something, and all that is shown."""
        log = self._aside / f"log-{len(self._outputs)}"
        with log.open("w") as file:
            process = subprocess.Popen(
                ["bash", "-c", f"{text}\nwait $!"], stdout=file, stderr=file, start_new_session=True
            )
        self.callback(_end, process)
        self._outputs[text] = ""
        wait_until(
            lambda: (
                process.poll() is not None or (log.stat().st_size and _shows(log.read_text("utf-8"), shown))
            )
        )
        assert process.poll() is None, log.read_text("utf-8")


def _bash(script, typed=""):
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], input=typed, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def _end(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _shows(screen, shown):
    """The lines that are shown come in that order. Spacing may differ, and `...` stands for anything."""
    pieces = (r"\s+".join(map(re.escape, piece.split())) for piece in re.split(r"\n|\.\.\.", shown))
    return re.search(".*?".join(filter(None, pieces)), screen, re.DOTALL)
