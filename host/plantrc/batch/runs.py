"""`plantrc eval RUN1 RUN2 ...` as a function."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations, count
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

from plantrc.batch.cache import Cache, content_digest, key_of
from plantrc.batch.workers import Workers
from plantrc.dataset.frames import table_for
from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data, Reading, load_dataset
from plantrc.study.benchmark_plan import BenchmarkOptions
from plantrc.study.comparison import Comparison, RunResult
from plantrc.study.evaluation import EvaluationOptions, background_of
from plantrc.study.full_study import run_study
from plantrc.study.transfer import Readouts, portable_readouts, score_transfer, share_rows

Source = Dataset | Path


@dataclass(frozen=True)
class _Job:
    """What is done to every run. Workers get this and a path, and give back JSON."""

    control: Source | None
    reading: Reading
    options: dict[str, Any]

    def load(self, source: Source) -> Dataset:
        return source if isinstance(source, Dataset) else load_dataset(source, **self.reading)

    def study(self, source: Source) -> str:
        study = run_study(self.load(source), control=self.control and self.load(self.control), **self.options)
        readouts = portable_readouts(study.evaluation)
        return json.dumps({"document": study.to_json(), "tables": study.tables(), "readouts": readouts})

    def transfer(self, readouts: Sequence[Readouts], run: tuple[int, Source]) -> str:
        index, source = run
        own, others = readouts[index], [*readouts[:index], None, *readouts[index + 1 :]]
        return json.dumps(score_transfer(table_for(self.load(source), own["state"]), own, others))


def compare_runs(
    runs: Sequence[Data],
    *,
    tasks: Sequence[str] = (),
    control: Data | None = None,
    subsets: Literal["all"] | int | None = None,
    workers: Workers | None = None,
    cache: Cache | bool = True,
    reading: Reading | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **options: Unpack[EvaluationOptions],
) -> Comparison:
    """`run_study` on each of the `runs`, all with the same options, and then its readouts on the others.

    `workers` says where, by default on all cores. `reading` has options of `load_dataset`. Unless `cache` is
    False, a run's results are kept as soon as they are there, so a study that was interrupted continues.
    `on_progress` gets the steps done and in all.
    """
    if isinstance(runs, str) or not isinstance(runs, Sequence) or not runs:
        raise PlantrcError("give a list of runs to compare")
    store = Cache() if cache is True else cache or None
    sources = [_source(run) for run in runs]
    alike = {"tasks": tasks, "subsets": subsets, **options}
    job = _Job(None if control is None else _source(control), reading or {}, alike)
    settings = alike | {"benchmarks": asdict(options.get("benchmarks") or BenchmarkOptions())}
    shared = store and job.control and content_digest(job.control), job.reading, settings
    keys = [key_of(content_digest(source), *shared) if store else "" for source in sources]
    steps = count(1)

    def obtain(
        keys: Sequence[str], work: Callable[[Any], str], items: Sequence[Any]
    ) -> tuple[list[Any], int]:
        results = [store.get(key) if store else None for key in keys]
        lacking = [index for index, result in enumerate(results) if result is None]
        for _ in range(len(results) - len(lacking)):
            next(steps)
        for place, text in (workers or Workers()).as_done(work, [items[index] for index in lacking]):
            results[lacking[place]] = result = json.loads(text)
            if store:
                store.put(keys[lacking[place]], result)
            if on_progress:
                on_progress(next(steps), 2 * len(sources))
        return results, len(results) - len(lacking)

    studies, n_cached = obtain(keys, job.study, sources)
    transfer = partial(job.transfer, [each["readouts"] for each in studies])
    all_runs = key_of(*keys)
    moved, _ = obtain(
        [key_of(all_runs, index) for index in range(len(keys))], transfer, list(enumerate(sources))
    )
    _note_shared_rows(studies)
    return Comparison(
        tuple(_named(study, run, control) for study, run in zip(studies, runs, strict=True)),
        [{"from": row.pop("from") + 1, "to": to, **row} for to, rows in enumerate(moved, 1) for row in rows],
        n_cached,
    )


def _note_shared_rows(studies: Sequence[dict[str, Any]]) -> None:
    for (number, earlier), (_, later) in combinations(enumerate(studies, 1), 2):
        if share_rows(earlier["readouts"], later["readouts"]):
            later["document"]["notices"].append(
                f"It has readings of run {number}, so the two are one plant and get no transfer. "
                "`plantrc import` joins the files of one logger."
            )


def _source(data: Data) -> Source:
    """Workers may have another working directory."""
    if not isinstance(data, str | PathLike):
        return load_dataset(data)
    if not Path(data).exists():
        raise PlantrcError(f"{data} does not exist")
    return Path(data).absolute()


def _named(study: dict[str, Any], run: Data, control: Data | None) -> RunResult:
    """As the user calls them now, whatever they were called when they were cached."""

    def name(data: Data) -> str:
        return str(Path(data)) if isinstance(data, str | PathLike) else load_dataset(data).source

    document = study["document"] | {"source": name(run)}
    if document["control"]:
        document["control"]["source"] = background_of(name(run)) if control is None else name(control)
    return RunResult(document, study["tables"])
