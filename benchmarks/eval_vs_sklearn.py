"""Times `plantrc eval` beside scripts on scikit-learn and ReservoirPy, and prints a Markdown table."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import PLANTRC, Command, print_table, run, seconds, side_by_side

# Days, and seconds between rows.
SIZES = ((8, 60), (8, 1), (80, 1))
LARGEST_DISAGREEMENT = 1e-4
PEERS = ("scikit-learn", "ReservoirPy")
SUBSETS = "`eval --tasks targets --subsets all`: 255 subsets"

# Each prints the seconds of a call that follows a first one, which did the imports.
_TIMED = "import sys, timeit; {}; call = lambda path: {}; call(sys.argv[1]); "
_TIMED += "print(timeit.timeit(lambda: call(sys.argv[2]), number=1))"
CALLS = {
    "In Python: scikit-learn, one subset": _TIMED.format(
        "from reference_eval import *", "evaluate(path, ridge_of('scikit-learn'))"
    ),
    "In Python: `run_study`, 255 subsets": _TIMED.format(
        "from plantrc import run_study",
        "run_study(path, state='clip*', targets='target*', tasks='targets', subsets='all')",
    ),
}


def compare(days: int, step_s: int, folder: Path) -> dict[str, str]:
    table, smallest = (folder / "{}-{}.parquet".format(*size) for size in ((days, step_s), SIZES[0]))
    run(sys.executable, "make_table.py", table, str(days), str(step_s))
    ours: Command = [PLANTRC, "eval", table, "--json", "--state", "clip*", "--target", "target*"]
    scripts: dict[str, Command] = {
        f"{peer} script, one subset": [sys.executable, "reference_eval.py", peer.lower(), table]
        for peer in PEERS
    }
    runs = side_by_side(
        {
            **scripts,
            SUBSETS: [*ours, "--tasks", "targets", "--subsets", "all"],
            "`eval`: the whole study": [*ours, "--input", "driver"],
            "`eval --report`": [
                *ours,
                "--input",
                "driver",
                "--report",
                folder / "report.html",
                "--overwrite",
            ],
        }
    )
    expected = next(iter(runs.values())).nmse
    for label, done in runs.items():
        if max(abs(done.nmse[task] / nmse - 1) for task, nmse in expected.items()) > LARGEST_DISAGREEMENT:
            sys.exit(f"the scores of {label} differ:\n{done.nmse}\n{expected}")
    cells = {label: str(done) for label, done in runs.items()}
    ratio = min(runs[label].seconds for label in scripts) / runs[SUBSETS].seconds
    cells["Ratio of the faster script to 255 subsets"] = f"{ratio:.1f}"
    for label, call in CALLS.items():
        # The imports make no difference to the longest.
        is_timed = (days, step_s) != SIZES[-1]
        cells[label] = (
            f"{seconds(float(run(sys.executable, '-c', call, smallest, table).output))} s" if is_timed else ""
        )
    return cells


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        columns = [compare(*size, Path(scratch)) for size in SIZES]
    print_table(
        ["Timed", *(f"{days * 86_400 // step_s:,} rows" for days, step_s in SIZES)],
        ([label, *(column[label] for column in columns)] for label in columns[0]),
    )
