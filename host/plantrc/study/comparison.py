"""Several runs in one table, with the variation between their plants and the transfer among them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median, stdev
from typing import TYPE_CHECKING, Any

from plantrc.study.properties import Measure
from plantrc.study.results import Baselines, Row, Score, as_frame
from plantrc.study.statistics import t_critical

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RunResult:
    """One run's study without its rows: `Study.to_json()` and `Study.tables()`."""

    document: dict[str, Any]
    tables: dict[str, list[Row]]

    @property
    def source(self) -> str:
        return str(self.document["source"])

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Without their readouts."""
        scores = {}
        for fields in self.document["scores"]:
            plain = {name: value for name, value in fields.items() if name not in ("alpha", "subsets")}
            typed: dict[str, Any] = {
                "baselines": Baselines(**fields["baselines"]),
                "ci": fields["ci"] and tuple(fields["ci"]),
            }
            scores[fields["task"]] = Score(**plain | typed)
        return scores

    @property
    def properties(self) -> dict[str, Measure]:
        return {name: Measure(**fields) for name, fields in self.document.get("properties", {}).items()}


@dataclass(frozen=True)
class Comparison:
    """`transfer` has a row for each task and pair of runs, which count from 1."""

    runs: tuple[RunResult, ...]
    transfer: list[Row] = field(default_factory=list)
    n_cached: int = field(default=0, compare=False)  # runs that were not studied again

    @property
    def simulated(self) -> bool:
        return any(run.document["simulated"] for run in self.runs)

    @property
    def notices(self) -> list[str]:
        return [
            f"Run {number}: {notice}"
            for number, run in enumerate(self.runs, 1)
            for notice in run.document["notices"]
        ]

    def by_task(self) -> dict[str, list[Score | None]]:
        """Each run's score, with the measured tasks first; None where a run lacks the task."""
        scores = sorted(
            (score for run in self.runs for score in run.scores.values()),
            key=lambda score: ("", 0) if score.parameter is None else (score.kind, score.parameter),
        )
        return {
            task: [run.scores.get(task) for run in self.runs]
            for task in dict.fromkeys(s.task for s in scores)
        }

    def leading_tasks(self) -> list[str]:
        """The measured tasks that some run has an NMSE of; without any, the benchmarks."""
        scored = [s for scores in self.by_task().values() for s in scores if s and s.nmse is not None]
        return list(dict.fromkeys(s.task for s in [s for s in scored if s.is_measured] or scored))

    def by_property(self) -> dict[str, list[Measure | None]]:
        runs = [run.properties for run in self.runs]
        return {name: [each.get(name) for each in runs] for run in runs for name in run}

    @cached_property
    def variation(self) -> list[Row]:
        """For each task, over the runs that have its NMSE. Runs are the observations."""
        rows = []
        for task, scores in self.by_task().items():
            verdicts = [score.verdict for score in scores if score and score.nmse is not None]
            if not (nmse := [score.nmse for score in scores if score and score.nmse is not None]):
                continue
            moved = [row for row in self.transfer if row["task"] == task]
            low, high = _interval_of_mean(nmse)
            rows.append(
                {
                    "task": task,
                    "runs": len(nmse),
                    "mean": fmean(nmse),
                    "sd": stdev(nmse) if len(nmse) > 1 else None,
                    "ci_low": low,
                    "ci_high": high,
                    "min": min(nmse),
                    "max": max(nmse),
                    "plant": verdicts.count("plant"),
                    "beyond_clock": verdicts.count("beyond clock"),
                    "transfer": _median_of(moved, "nmse"),
                    "transfer_rescaled": _median_of(moved, "nmse_rescaled"),
                }
            )
        return rows

    def tables(self) -> dict[str, list[Row]]:
        """The tables of each run, stacked, with a `run` column; and `variation` and `transfer`."""
        tables: dict[str, list[Row]] = {}
        for run in self.runs:
            for name, rows in run.tables.items():
                tables.setdefault(name, []).extend({"run": run.source, **row} for row in rows)
        across = {"variation": self.variation, "transfer": self.transfer}
        return tables | {name: rows for name, rows in across.items() if rows}

    def frames(self) -> dict[str, "pd.DataFrame"]:
        return {name: as_frame(rows) for name, rows in self.tables().items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "simulated": self.simulated,
            "runs": [run.document for run in self.runs],
            "variation": self.variation,
            "transfer": self.transfer,
            "notices": self.notices,
        }


def _interval_of_mean(values: list[float]) -> tuple[float | None, float | None]:
    if len(values) < 2:
        return None, None
    margin = t_critical(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return max(fmean(values) - margin, 0), fmean(values) + margin


def _median_of(rows: list[Row], name: str) -> float | None:
    values = [row[name] for row in rows if row[name] is not None]
    return median(values) if values else None
