"""Times each command as a process and its Python in a running one, and prints a Markdown table.

`every_command.py sized|unsized|traits [SIZE...]`
"""

import json
import multiprocessing
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, chdir, contextmanager, redirect_stdout
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from command_cases import SIZED, TRAITS, UNSIZED, Case, Given
from timing import HERE, PLANTRC, Run, print_table, run, seconds

CASES = {"sized": SIZED, "unsized": UNSIZED, "traits": TRAITS}
# Days, seconds between rows, the wide table's channels, a trial's environments and lines, and photographs.
SIZES = {
    "Small": (6, 120, 200, 6, 20, 20),
    "Usual": (8, 1, 2000, 20, 110, 100),
    "Ten times": (80, 1, 20_000, 40, 550, 1000),
}


@contextmanager
def made_record(size: str, folder: Path) -> Iterator[Given]:
    days, period_s, *others, _ = SIZES[size]
    stand_in = [HERE / "stand_in.py", folder.with_name("flash"), period_s, days * 86_400 // period_s]
    with subprocess.Popen(
        [sys.executable, *map(str, stand_in)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as board:
        assert board.stdout
        given = Given(f"{days}d", board.stdout.readline().strip())
        run(PLANTRC, "record", folder / "run", "--port", given.address, "--duration", given.days)
        run(sys.executable, "made_inputs.py", folder, *map(str, (days, *others)))
        yield given


@contextmanager
def made_photos(size: str, folder: Path) -> Iterator[Given]:
    run(sys.executable, "made_photos.py", folder, str(SIZES[size][-1]))
    yield Given()


@contextmanager
def alert_service() -> Iterator[Given]:
    class Accepting(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Accepting) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield Given(address=f"json://127.0.0.1:{server.server_port}")
        server.shutdown()


def inputs(kind: str, size: str, folder: Path) -> AbstractContextManager[Given]:
    folder.mkdir()
    return (
        alert_service()
        if kind == "unsized"
        else (made_record if kind == "sized" else made_photos)(size, folder)
    )


@contextmanager
def in_a_copy(folder: Path) -> Iterator[None]:
    with TemporaryDirectory() as scratch, chdir(shutil.copytree(folder, Path(scratch, "copy"))):
        os.environ["PLANTRC_CACHE"] = str(Path(scratch, "cache"))
        os.sync()  # or the first command that syncs a file pays for the copy
        yield


def time_lines(kind: str, folder: Path, given: Given) -> list[Run]:
    runs = []
    with in_a_copy(folder):
        for case in CASES[kind]:
            words = shlex.split(case.line.replace("{days}", given.days).replace("{address}", given.address))
            program = [sys.executable, *words[1:]] if words[0] == "python" else [str(PLANTRC), *words]
            runs.append(run(*program, folder=Path.cwd()))
    return runs


def time_calls(kind: str, folder: Path, given: Given) -> list[float | None]:
    times_s: list[float | None] = []
    with in_a_copy(folder), redirect_stdout(StringIO()):
        for case in CASES[kind]:
            from_s = time.perf_counter()
            if case.call:
                case.call(given)
            times_s.append(time.perf_counter() - from_s if case.call else None)
    return times_s


def label(case: Case) -> str:
    words = case.line.split()
    is_group = words[0] in ("schedule", "calibrate", "flowering", "traits")
    return case.label or f"`{' '.join(words[: 1 + is_group])}`"


def main(kind: str, sizes: list[str]) -> None:
    rows = [[label(case)] for case in CASES[kind]]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as python:
        for size in sizes:
            with TemporaryDirectory() as scratch, inputs(kind, size, folder := Path(scratch, "in")) as given:
                runs = time_lines(kind, folder, given)
                for _ in range(2 if size == sizes[0] else 1):  # the first pass pays for the imports
                    calls_s = python.submit(time_calls, kind, folder, given).result()
            for row, done, call_s in zip(rows, runs, calls_s, strict=True):
                row.append(seconds(done.seconds) + (f" ({seconds(call_s)})" if call_s is not None else ""))
    print_table(
        ["Command", *(sizes if kind != "unsized" else ["Seconds"]), "Peak MB"],
        ([*row, f"{done.peak_mb:,.0f}"] for row, done in zip(rows, runs, strict=True)),
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or list(SIZES)[: 1 if sys.argv[1] == "unsized" else None])
