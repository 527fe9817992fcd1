"""Time `plantrc eval` beside a scikit-learn script on the same tables, and print a Markdown table.

    python benchmarks/eval_vs_sklearn.py [--repeats 5] [--sizes small paper paper-csv 10x]

This process imports nothing heavy: on Linux, a child's peak memory starts from that of its parent.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
# Days, seconds between rows, and file type.
SIZES = {
    "small": (8, 60, "parquet"),
    "paper": (8, 1, "parquet"),
    "paper-csv": (8, 1, "csv"),
    "10x": (80, 1, "parquet"),
}
LONGEST_REPEATED_S = 30
LARGEST_DISAGREEMENT = 1e-4

# Each times one call after its imports, and leaves the seconds on standard output.
_TIMED = "import sys, time; {imports}; t = time.perf_counter(); {call}; print(time.perf_counter() - t)"
PLANTRC_CALL = _TIMED.format(
    imports="from plantrc.study.evaluation import evaluate", call="evaluate(sys.argv[1], state=['clip*'])"
)
SKLEARN_CALL = _TIMED.format(imports="from sklearn_eval import evaluate", call="evaluate(sys.argv[1])")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str

    @property
    def nmse(self) -> dict[str, float]:
        return {score["task"]: score["nmse"] for score in json.loads(self.output)["scores"]}


def run(*command: str | Path) -> Run:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=HERE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - started, peak_bytes / 1e6, output)


def compare(size: str, folder: Path, repeats: int) -> list[str]:
    days, step_s, file_type = SIZES[size]
    table = folder / f"table.{file_type}"
    run(sys.executable, "make_table.py", table, str(days), str(step_s))
    plantrc = Path(sys.executable).with_name("plantrc")
    ours, theirs, our_calls, their_calls = [], [], [], []
    for _ in range(repeats):
        ours.append(run(plantrc, "eval", table, "--state", "clip*", "--json"))
        theirs.append(run(sys.executable, "sklearn_eval.py", table))
        our_calls.append(float(run(sys.executable, "-c", PLANTRC_CALL, table).output))
        their_calls.append(float(run(sys.executable, "-c", SKLEARN_CALL, table).output))
        if theirs[-1].seconds > LONGEST_REPEATED_S:
            break

    disagreement = max(abs(ours[0].nmse[task] / nmse - 1) for task, nmse in theirs[0].nmse.items())
    if disagreement > LARGEST_DISAGREEMENT:
        sys.exit(f"the scores for {size} differ by {disagreement:.1e}:\n{ours[0].nmse}\n{theirs[0].nmse}")

    def timing(our_seconds: list[float], their_seconds: list[float]) -> str:
        our_median, their_median = statistics.median(our_seconds), statistics.median(their_seconds)
        return f"{our_median:.3f} s | {their_median:.2f} s | {their_median / our_median:.1f}×"

    rows = f"{days * 86_400 // step_s:,}, {file_type}"
    memory = " | ".join(f"{max(one.peak_mb for one in runs):,.0f} MB" for runs in (ours, theirs))
    whole = timing([one.seconds for one in ours], [one.seconds for one in theirs])
    return [
        f"| {rows} | whole process | {whole} | {memory} | {disagreement:.0e} |",
        f"| {rows} | Python call | {timing(our_calls, their_calls)} | | | |",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time `plantrc eval` beside scikit-learn.")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each; the median is shown")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    print(
        "| Rows | Timed | plantrc | scikit-learn | Ratio | plantrc memory | scikit-learn memory "
        "| NMSE differs by |\n|--:|---|--:|--:|--:|--:|--:|--:|"
    )
    with TemporaryDirectory() as folder:
        for size in options.sizes:
            print(*compare(size, Path(folder), options.repeats), sep="\n", flush=True)


if __name__ == "__main__":
    main()
