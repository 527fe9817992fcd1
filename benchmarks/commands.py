"""Times the board-side commands as whole processes, and prints a Markdown table."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

PLANTRC = str(Path(sys.executable).with_name("plantrc"))


def measure(label: str, command: str, folder: Path, repeats: int = 1) -> None:
    times_s = []
    for _ in range(repeats):
        from_s = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen([PLANTRC, *command.split()], cwd=folder, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        times_s.append(time.perf_counter() - from_s)
        if status:
            raise SystemExit(f"plantrc {command} failed")
    print(f"| {label} | {statistics.median(times_s):.2f} s | {usage.ru_maxrss / 1024:.0f} MB |", flush=True)


def main() -> None:
    print("| Command | Time | Peak memory |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure("`--help`", "--help", folder, repeats=11)
        measure("`demo`", "demo", folder, repeats=3)
        for days in (80, 8):
            making = f"schedule random --duration {days}d -o schedule.csv --overwrite"
            measure(f"`schedule random`, {days} days", making, folder, repeats=3)
            measure(f"`upload --port sim`, {days} days", "upload schedule.csv --port sim", folder, repeats=3)
        measure("`start --port sim`", "start --port sim", folder)
        measure("`record --port sim`, a day at 1 s", "record run --port sim --duration 1d", folder)
        measure("`record --port sim`, the other 7 days", "record run --port sim", folder)
        measure("`eval` of that run", "eval run", folder, repeats=3)
        measure("`eval --report`", "eval run --report report.html --overwrite", folder, repeats=3)
        measure("`train`", "train run -o model.json --overwrite", folder, repeats=3)
        measure("`predict`", "predict model.json run -o out.parquet --overwrite", folder, repeats=3)


if __name__ == "__main__":
    main()
