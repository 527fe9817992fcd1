"""Times `train --readout best` beside a script on scikit-learn, and prints a Markdown table."""

import json
import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from timing import PLANTRC, print_table, run, side_by_side

STEPS_S = (60, 1)
SEED = 300
_SIMULATE = (
    "import sys, simulated_runs as runs; runs.simulate(*map(int, sys.argv[2:])).to_parquet(sys.argv[1])"
)


def compare(step_s: int, folder: Path) -> list[object]:
    table = folder / "run.parquet"
    run(sys.executable, "-c", _SIMULATE, table, str(SEED), str(step_s))
    options = ["--state", "leaf*", "--readout", "best", "--split", "last:0.25", "--overwrite", "--json"]
    ours, theirs = side_by_side(
        {
            "plantrc": [PLANTRC, "train", table, "-o", folder / "model.json", *options],
            "script": [sys.executable, "soft_sensor_reference.py", table],
        }
    ).values()
    scores = (f"{geometric_mean(nmse.values()):.3f}" for nmse in (ours.nmse, json.loads(theirs.output)))
    return [f"At {step_s} s", ours, theirs, f"{theirs.seconds / ours.seconds:.1f}", *scores]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        header = ["Rows", "plantrc", "scikit-learn", "Ratio", "NMSE of plantrc", "NMSE of scikit-learn"]
        print_table(header, (compare(step_s, Path(scratch)) for step_s in STEPS_S))
