"""Score `--readout best` and `board` beside the linear readout, and print Markdown tables.

python benchmarks/soft_sensor_accuracy.py [--parts real simulated transfer script] [--seeds 311 312 ...]
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from simulated_runs import STATE, TARGETS, simulate
from soft_sensor_reference import last_quarter_nmse

from plantrc.dataset.table import Dataset
from plantrc.importers.loading import dataset_from_frame, load_dataset
from plantrc.readout.model import Model, ReadoutKind
from plantrc.sensing.adaptation import adapt
from plantrc.sensing.training import train
from plantrc.sensing.transfer import TransferScore, score_model

RESERVOIRS = Path(__file__).resolve().parents[2] / "shared" / "data" / "reservoirs"
KINDS: tuple[ReadoutKind, ...] = ("linear", "board", "best")
COLUMNS = {
    "cann_river": (["*_Js_*"], ["ppfd_in", "ta", "rh", "vpd"]),
    "goodwin_island": (["DiffVolt*"], ["PAR_Den_C_Avg", "AirT_C_Avg", "RH"]),
}


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.log(values).mean()))


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for cells in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def train_each(data: Dataset, state: Sequence[str], targets: Sequence[str]) -> dict[ReadoutKind, Model]:
    return {
        kind: train(data, state=state, targets=targets, split="last:0.25", readout=kind).model
        for kind in KINDS
    }


def summarise(cases: Sequence[tuple[str, dict[ReadoutKind, Model], Dataset]], everything: str) -> None:
    """A row for each label and target, over all of its cases."""
    found: dict[str, list[list[float]]] = {}
    for label, models, data in cases:
        scores = [score_model(models[kind], data).scores for kind in KINDS]
        for index, target in enumerate(models["best"].targets):
            numbers = [
                target.held_out.baselines["clock"],
                *(models[k].targets[index].held_out.nmse for k in KINDS),
            ]
            numbers += [each[index].coverage for each in scores]
            found.setdefault(f"{label}`{target.name}`", []).append([float(each or 0) for each in numbers])
    found[everything] = [case for rows in found.values() for case in rows]
    rows = []
    for label, listed in found.items():
        table = np.array(listed)
        gains = table[:, 1] / table[:, 3]
        errors = [f"{geometric_mean(column):.3f}" for column in table.T[:4]]
        covered = " / ".join(f"{100 * column.mean():.0f}" for column in table.T[4:])
        rows.append([label, *errors, f"{geometric_mean(gains):.2f}", f"{gains.min():.2f}", covered])
    print_table(["Target", "clock", *KINDS, "linear ÷ best", "least", "Covered, %"], rows)
    in_band = np.mean((table[:, -1] >= 0.85) & (table[:, -1] <= 0.95))
    print(f"best: over 10 % worse than linear in {np.sum(gains < 1 / 1.1)} of {len(gains)} cases; ", end="")
    print(f"coverage from {table[:, -1].min():.0%} to {table[:, -1].max():.0%}, 85-95 % in {in_band:.0%}.\n")


def transfer(cases: Sequence[tuple[str, dict[ReadoutKind, Model], Dataset]]) -> None:
    """Each plant's model on the next plant."""
    rows = []
    for kind in ("linear", "best"):
        for first in (None, "12h", "1d"):
            scores: list[TransferScore] = []
            for (_, models, _), (_, _, data) in zip(cases, [*cases[1:], cases[0]], strict=True):
                model = models[kind] if first is None else adapt(models[kind], data, first=first).model
                scores += score_model(model, data).scores
            errors = [geometric_mean([s.nmse or 0 for s in scores if s.task == name]) for name in TARGETS]
            covered = np.mean([score.coverage or 0 for score in scores])
            rows.append(
                [kind, first or "none", *(f"{error:.3g}" for error in errors), f"{100 * covered:.0f}"]
            )
    print_table(["Readout", "Adapted on", *(f"`{name}`" for name in TARGETS), "Covered, %"], rows)


def beside_the_script(models: Sequence[Model], tables: Sequence[pd.DataFrame]) -> None:
    """`best` beside the scikit-learn script, on the same plants."""
    ours = np.array([[target.held_out.nmse for target in model.targets] for model in models])
    theirs = np.array([[scores[name] for name in TARGETS] for scores in map(last_quarter_nmse, tables)])
    rows = [
        [
            label,
            f"{geometric_mean(own):.3f}",
            f"{geometric_mean(other):.3f}",
            f"{np.sum(own < other)} of {own.size}",
        ]
        for label, own, other in (*zip(TARGETS, ours.T, theirs.T, strict=True), ("All", ours, theirs))
    ]
    print_table(["Target", "best", "script", "best is lower in"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["real", "simulated", "transfer", "script"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(311, 317))
    options = parser.parse_args()
    if "real" in options.parts:
        cases = []
        for name in COLUMNS:
            data = load_dataset(RESERVOIRS / name / "table.csv")
            cases.append((f"{name} ", train_each(data, *COLUMNS[name]), data))
        summarise(cases, "All 7")
    if set(options.parts) - {"real"}:
        tables = [simulate(seed, step_s=60) for seed in options.seeds]
        runs = map(dataset_from_frame, tables)
        cases = [("", train_each(data, STATE, TARGETS), data) for data in runs]
        if "simulated" in options.parts:
            summarise(cases, "All")
        if "transfer" in options.parts:
            transfer(cases)
        if "script" in options.parts:
            beside_the_script([models["best"] for _, models, _ in cases], tables)


if __name__ == "__main__":
    main()
