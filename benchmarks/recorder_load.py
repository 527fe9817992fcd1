"""The recorder's speed when it catches up, its CPU share when it keeps up, and its memory over 30 days.

The board is a stand-in. The other logger reads the same samples as CSV lines from the same kind of link.
"""

import csv
import io
import os
import pty
import subprocess
import sys
import termios
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import serial
from rich.console import Console
from stand_in import StandIn, answering, behind_terminal
from timing import PLANTRC

from plantrc.durations import DAY_MS
from plantrc.monitoring.monitor import Monitor
from plantrc.recording.recorder import record, record_board
from plantrc.recording.updates import Recording
from plantrc.run.account import account_for

DAY_ROWS = DAY_MS // 1000
CSV_ROWS = 10_000
IDLE_S = 50


def catch_up(folder: Path) -> None:
    board = StandIn(folder / "flash", lambda: 8 * DAY_ROWS)
    with behind_terminal(answering(board)) as port, Monitor(console=Console(file=io.StringIO())) as monitor:
        from_s = time.perf_counter()
        record(folder / "run", port, duration="8d", watcher=monitor)
        wall_s = time.perf_counter() - from_s
    assert account_for(folder / "run").stored == 8 * DAY_ROWS

    def send_lines(link: int) -> None:
        os.read(link, 1)
        with open(link, "w", closefd=False) as out:
            csv.writer(out).writerows([seq, *row] for seq, row in enumerate(board.rows[:CSV_ROWS]))

    with (
        behind_terminal(send_lines) as port,
        serial.Serial(port, 115_200, timeout=5) as link,
        (folder / "log.csv").open("w", newline="") as file,
    ):
        log = csv.writer(file)
        link.write(b"\n")
        from_s = time.perf_counter()
        for _ in range(CSV_ROWS):
            log.writerow([time.time(), *link.readline().decode().strip().split(",")])
        csv_rate = CSV_ROWS / (time.perf_counter() - from_s)
    rate = 8 * DAY_ROWS / wall_s
    print(f"| Catching up on 8 days, from bytes to Parquet | {rate:,.0f} samples/s |")
    print(f"| pyserial `readline` and `csv.writer` | {csv_rate:,.0f} samples/s |", flush=True)


def keep_up(folder: Path) -> None:
    """With the last part nearly full, which is when a store costs most."""
    from_s = time.monotonic()
    board = StandIn(folder / "flash", lambda: 16_000 + int(time.monotonic() - from_s))
    with ExitStack() as stack:
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, 120))
        Thread(target=lambda: list(iter(lambda: not os.read(screen, 65_536), True)), daemon=True).start()
        recorders = {}
        for name, output in (("log lines", subprocess.DEVNULL), ("the live view", terminal)):
            port = stack.enter_context(behind_terminal(answering(board)))
            command = [str(PLANTRC), "record", str(folder / name), "--port", port]
            environment = {**os.environ, "TERM": "xterm"}
            recorders[name] = subprocess.Popen(
                command, stdin=output, stdout=output, stderr=output, env=environment
            )
            stack.callback(recorders[name].kill)
        while not all((folder / name / "events.jsonl").exists() for name in recorders):
            time.sleep(0.1)
        time.sleep(10)
        before_s = {name: _cpu_s(process.pid) for name, process in recorders.items()}
        time.sleep(IDLE_S)
        for name, process in recorders.items():
            assert process.poll() is None and account_for(folder / name).stored > 16_000 + IDLE_S / 2
            share = (_cpu_s(process.pid) - before_s[name]) / IDLE_S
            print(f"| Recording at 1 s, with {name} | {share:.2%} of a core |", flush=True)


def month(folder: Path) -> None:
    """Attached all along, with an hour passing between one look and the next."""
    board: StandIn = StandIn(folder / "flash", lambda: board.waits * 3600)
    peaks_mb = [0.0] * 31

    def note_memory(recording: Recording) -> None:
        day = -(-recording.samples // DAY_ROWS)
        resident_mb = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
        peaks_mb[day] = max(peaks_mb[day], resident_mb)

    with Monitor(console=Console(file=io.StringIO())) as monitor:
        record_board(board.client, folder / "run", 30 * DAY_MS, on_progress=note_memory, watcher=monitor)
    parts = list((folder / "run" / "samples").iterdir())
    size_mb = sum(part.stat().st_size for part in parts) / 1e6
    peaks = ", ".join(f"{peaks_mb[day]:.0f}" for day in (2, 10, 20, 30))
    print(f"| Peak memory on days 2, 10, 20 and 30 | {peaks} MB |")
    print(f"| Those 30 days on disk | {len(parts)} files, {size_mb:.0f} MB |", flush=True)


def _cpu_s(pid: int) -> float:
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def main() -> None:
    print("| Recorder | Result |\n|---|--:|", flush=True)
    parts = {part.__name__: part for part in (month, catch_up, keep_up)}
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
