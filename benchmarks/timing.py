"""Timing a process, and printing a Markdown table.

This imports nothing heavy, nor should its users: on Linux, a child's peak memory starts from its parent's.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

HERE = Path(__file__).resolve().parent
PLANTRC = Path(sys.executable).with_name("plantrc")
LONGEST_REPEATED_S = 5

Command = Sequence[str | Path]


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    cpu_s: float
    peak_mb: float
    output: str

    @property
    def nmse(self) -> dict[str, float]:
        return {score["task"]: score["nmse"] for score in json.loads(self.output)["scores"]}

    def __str__(self) -> str:
        return f"{seconds(self.seconds)} s, {self.peak_mb:,.0f} MB"


def run(*command: str | Path, folder: Path = HERE) -> Run:
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        from_s = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=errors, cwd=folder) as process:
            _, status, usage = os.wait4(process.pid, 0)
        taken_s = time.perf_counter() - from_s
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}\n{errors.read()}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(taken_s, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, output.read())


def side_by_side(commands: dict[str, Command], folder: Path = HERE) -> dict[str, Run]:
    """The median of three runs of each, taken in turns. A long one runs once."""
    runs: dict[str, list[Run]] = {label: [] for label in commands}
    for _ in range(3):
        for label, command in commands.items():
            if not runs[label] or runs[label][0].seconds < LONGEST_REPEATED_S:
                runs[label].append(run(*command, folder=folder))
    return {label: sorted(found)[len(found) // 2] for label, found in runs.items()}


def seconds(duration_s: float) -> str:
    return f"{duration_s:.{2 if duration_s < 9.995 else 1}f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
