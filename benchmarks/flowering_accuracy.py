"""The figures of docs/flowering-method.md, as Markdown tables.

    python benchmarks/flowering_accuracy.py [FOLDER]

FOLDER holds one folder of tables for each real trial.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from plantrc.flowering.development import FAMILIES
from plantrc.flowering.evaluation import SCORED, LeaveOut, evaluate_flowering
from plantrc.flowering.explanation import explain_flowering
from plantrc.flowering.inputs import Inputs, read_flowering_tables
from plantrc.flowering.model import train_flowering
from plantrc.flowering.prediction import predict_flowering
from plantrc.flowering.synthetic import simulate_trial
from plantrc.flowering.weather import Series

SEEDS = range(100, 106)
DRIVERS = {"humidity": {"rh_pct": 0.1}, "radiation": {"srad_mj": -0.1}, "day_length": {"daylength_h": 0.1}}


def real_trials(folder: Path) -> None:
    print(f"| Trial | Left out | {' | '.join(SCORED)} | Coverage |\n|{'---|' * (len(SCORED) + 3)}")
    for trial in sorted(path.parent for path in folder.glob("*/observations.csv")):
        inputs = read_flowering_tables(**{path.stem: path for path in trial.glob("*.csv")})
        plain = replace(inputs, markers=None)
        cases: list[tuple[str, Inputs, LeaveOut]] = [("environments", plain, "environment")]
        if inputs.markers:
            cases += [("genotypes", plain, "genotype"), ("genotypes, with markers", inputs, "genotype")]
        for label, tables, leave_out in cases:
            result = evaluate_flowering(tables, leave_out=leave_out)
            errors = " | ".join(f"{result.score(model)['rmse']:.2f}" for model in SCORED)
            print(f"| {trial.name} | {label} | {errors} | {100 * result.coverage:.0f} % |", flush=True)


def known_drivers(scratch: str) -> None:
    print("\n| Driver | Trials | True drivers lead in every family | All agreed on | Other findings |")
    print("|---|---|---|---|---|")
    for driver, effects in DRIVERS.items():
        true, n_led, n_agreed, others = {"thermal_time", "genotype", driver}, 0, 0, Counter[str]()
        for seed in SEEDS:
            trial = simulate_trial(30, 20, effects=effects, holes=0.05, seed=seed)
            result = explain_flowering(read_flowering_tables(**trial.write(scratch, overwrite=True)))
            found = {each.name for each in result.drivers if true & set(each.members)}
            n_led += all(set(result.ranking(family)[: len(found)]) == found for family in FAMILIES)
            n_agreed += found <= set(result.agreed)
            others.update(set(result.agreed) - found)
        listed = ", ".join(f"{name} in {count}" for name, count in others.items()) or "none"
        print(f"| {driver} | {len(SEEDS)} | {n_led} | {n_agreed} | {listed} |", flush=True)


def intervals(scratch: str) -> None:
    """Train on 15 environments and 150 of 200 lines; predict 40 other environments."""
    inside: dict[str, list[bool]] = {}
    for seed in SEEDS:
        trial = simulate_trial(55, 200, environment_sd=0.04, holes=0.05, seed=seed)
        inputs = read_flowering_tables(**trial.write(scratch, overwrite=True))
        assert inputs.observations and inputs.weather
        environment, line = np.divmod(np.arange(55 * 200), 200)
        training = inputs.observations.subset((environment < 15) & (line < 150))
        model = train_flowering(replace(inputs, observations=training)).model
        short = {
            key: Series(each.dates[:20], {name: values[:20] for name, values in each.columns.items()})
            for key, each in inputs.weather.series.items()
        }
        for label, lines, weather in (
            ("tested lines", line < 150, inputs.weather),
            ("lines known by their markers", line >= 150, inputs.weather),
            ("tested lines, 20 days of weather", line < 150, replace(inputs.weather, series=short)),
        ):
            new = inputs.observations.subset((environment >= 15) & lines)
            forecast = predict_flowering(model, replace(inputs, observations=new, weather=weather))
            for each, days in zip(forecast.predictions, new.days, strict=True):
                inside.setdefault(label, []).append((each.days_low or 0) <= days <= (each.days_high or 0))
    print("\n| New environments | Inside the 90 % interval |\n|---|---|")
    for label, hits in inside.items():
        print(f"| {label} | {100 * np.mean(hits):.0f} % |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        real_trials(Path(sys.argv[1]))
    with TemporaryDirectory() as folder:
        known_drivers(folder)
        intervals(folder)
