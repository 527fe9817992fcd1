"""Times `plantrc import` against pandas as whole processes, and prints a Markdown table."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import PLANTRC, print_table, run, side_by_side

SIZES = (11_520, 691_200)
N_COLUMNS = 60

PANDAS_CSV = "import pandas as pd; pd.read_csv('in', parse_dates=['time'], {}).to_parquet('pandas.parquet')"
PANDAS_LI6400 = """
import pandas as pd
frame = pd.read_csv('in', sep='\\t', skiprows=3, low_memory=False).dropna(subset='HHMMSS')
clock = pd.to_timedelta(frame['HHMMSS'])
days = pd.to_timedelta((clock.diff() < pd.Timedelta(0)).cumsum(), unit='D')
frame['time'] = pd.Timestamp('2024-03-14') + days + clock
frame.to_parquet('pandas.parquet')
"""
CASES = {
    "CSV": ("plain", PANDAS_CSV.format("")),
    "CSV with `;`, decimal commas and `14.03.2024 10:00:00`": (
        "european",
        PANDAS_CSV.format("sep=';', decimal=',', dayfirst=True"),
    ),
    "CSV with a short row in every hundred": ("ragged", PANDAS_CSV.format("")),
    "LI-6400 log": ("li6400", PANDAS_LI6400),
}


def write_file(kind: str, n_rows: int, path: Path) -> None:
    """Run in a process of its own, as children inherit the peak memory of their parent."""
    import numpy as np

    rng = np.random.default_rng(0)
    start = np.datetime64("2024-03-14T00:00:00")
    if kind == "li6400":
        names = ["Photo", "Cond", "Trmmol", "PARi", *(f"other_{n}" for n in range(29))]
        header = "\t".join(f'"{name}"' for name in ("Obs", "HHMMSS", "FTime", *names))
        header = f'"OPEN 6.3.4"\n"Thr Mar 14 2024 00:00:00"\n$STARTOFDATA$\n{header}'
        stamps = np.datetime_as_string(start + 3 * np.arange(n_rows // 3))
        starts = [f'{row + 1}\t"{stamp[11:]}"\t{3 * row}.0' for row, stamp in enumerate(stamps)]
        separator, digits = "\t", 2
    else:
        names = [f"channel_{n}" for n in range(N_COLUMNS - 1)]
        header = ",".join(["time", *names])
        starts = [stamp.replace("T", " ") for stamp in np.datetime_as_string(start + np.arange(n_rows))]
        separator, digits = ",", 4
    # Formatting every number would take longer than the benchmark, so they are drawn from many.
    numbers = np.array([f"{value:.{digits}f}" for value in rng.normal(100, 30, 1 << 20)], object)
    with path.open("w") as file:
        file.write((header.replace(",", ";") if kind == "european" else header) + "\n")
        for first in range(0, len(starts), 10_000):
            chunk = starts[first : first + 10_000]
            cells = numbers[rng.integers(len(numbers), size=(len(chunk), len(names)))].tolist()
            for row, (stamp, values) in enumerate(zip(chunk, cells, strict=True)):
                line = separator.join(values[:-3] if kind == "ragged" and row % 100 == 99 else values)
                if kind == "european":
                    line = line.replace(",", ";").replace(".", ",")
                    file.write(f"{stamp[8:10]}.{stamp[5:7]}.{stamp[:4]}{stamp[10:]};{line}\n")
                else:
                    file.write(f"{stamp}{separator}{line}\n")
            if kind == "li6400":
                clock = chunk[-1].split('"')[1]
                file.write(f'"{clock} Flow: Fixed -> 500 umol/s"\n')


def compare(label: str, n_rows: int, folder: Path) -> list[object]:
    kind, script = CASES[label]
    run(sys.executable, __file__, kind, str(n_rows), folder / "in")
    ours, theirs = side_by_side(
        {
            "plantrc": [PLANTRC, "import", "in", "-o", "out.parquet", "--overwrite"],
            "pandas": [sys.executable, "-c", script],
        },
        folder,
    ).values()
    size_mb = (folder / "in").stat().st_size / 1e6
    ratios = theirs.seconds / ours.seconds, theirs.cpu_s / ours.cpu_s
    return [f"{label}, {size_mb:.0f} MB", ours, theirs, *(f"{ratio:.1f}" for ratio in ratios)]


def main() -> None:
    with TemporaryDirectory() as scratch:
        print_table(
            ["File", "plantrc", "pandas", "Ratio", "In CPU time"],
            (compare(label, n_rows, Path(scratch)) for n_rows in SIZES for label in CASES),
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        write_file(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
    else:
        main()
