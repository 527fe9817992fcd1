"""Commands that check data and evaluate readouts."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.command import Option, argument, command, given_flags, take
from plantrc.cli.options import OVERWRITE, WORKERS, model_option, report_option
from plantrc.cli.outcome import Outcome, notify
from plantrc.cli.outputs import check_outputs
from plantrc.cli.progress import counting
from plantrc.cli.reading_options import READING, READING_SECTION
from plantrc.cli.study_options import CONTROL, FITTING, ROLES, TASKS, load_with, spare_blas_threads
from plantrc.cli.values import COLUMN, DATA, DURATION, NEW_FOLDER, Count, Text

if TYPE_CHECKING:
    from plantrc.study.comparison import Comparison
    from plantrc.study.full_study import Study


@command("check", argument("data", DATA), *ROLES, sections=READING_SECTION, doing="Checking")
def check(data: Path, **options: Any) -> Outcome:
    """Look for faulty channels, gaps and correlated inputs.

    DATA is a run folder or a table. For a run, it also shows that each sample is stored or accounted for,
    and fails if one is not.
    """
    spare_blas_threads()
    from plantrc.importers import checking

    found = checking.check(data, **options)

    def show() -> None:
        from plantrc.report.quality import print_quality

        if found.account:
            click.echo("\n".join([*found.account.lines(), ""]))
        if found.quality:
            print_quality(found.quality)

    return Outcome(found, show, failure=found.failure)


_SCALED = "a range that suits the record"
_BENCHMARKS = (
    Option("--driver", type=COLUMN, help="The input that they are computed from.", left_out="the light"),
    Option("--delay", "delays", type=DURATION, multiple=True, help="A delay to score.", left_out=_SCALED),
    Option("--degree", "degrees", type=Count(), multiple=True, help="A polynomial's degree."),
    Option("--narma-order", "narma_orders", type=Count(), multiple=True, help="An order of NARMA."),
    Option(
        "--narma",
        "narma_form",
        type=click.Choice(["paper", "standard"]),
        default="paper",
        help="The form of NARMA.",
    ),
    Option("--narma-step", type=DURATION, help="The length of a lag.", left_out="1m, or the sample step"),
)
_SEVERAL = (*WORKERS, Option("--no-cache", is_flag=True, help="Neither use nor keep earlier results."))


@command(
    "eval",
    argument("data", DATA, nargs=-1, required=True),
    *ROLES,
    CONTROL,
    TASKS,
    Option(
        "--subsets",
        type=Text("all|N", lambda text: int(text) if text.isdecimal() else text, lambda *_: ["all"]),
        help="Score every task on all subsets of the state, or on N of them.",
    ),
    model_option("Score this saved model as it is, in place of the study."),
    report_option(),
    Option("--export", type=NEW_FOLDER, help="Also write the figures as SVG and PDF, and the tables as CSV."),
    OVERWRITE,
    sections={"Fitting": FITTING, "Benchmarks": _BENCHMARKS, "Several runs": _SEVERAL, **READING_SECTION},
    doing="Studying",
)
def eval_command(
    data: tuple[Path, ...],
    model: Path | None,
    report: Path | None,
    export: Path | None,
    overwrite: bool,
    **options: Any,
) -> Outcome:
    """Study what the state computes, beyond clock and control.

    DATA is a run folder, which needs no options, or a table, which needs --state. Several give one table,
    with the variation and the transfer between them. COL is a column's name or a glob. KINDS are targets,
    inputs, delay, polynomial, narma, properties and sweeps.
    """
    if model:
        return _score_model(model, data, options)
    check_outputs([report, export], overwrite, *data, options["control"])
    result = _compare(data, options) if len(data) > 1 else _study(data[0], options)
    if report or export:
        from plantrc.report.html import export_results, write_report

        if report:
            write_report(result, report, overwrite=overwrite)
        if export:
            export_results(result, export, overwrite=overwrite)
    written = {report: "the findings and plots", export: "the figures and tables"}
    return Outcome(result, lambda: _print(result), written=written)


def _print(result: "Study | Comparison") -> None:
    from plantrc.report.comparison import print_comparison
    from plantrc.report.study_terminal import print_study
    from plantrc.study.comparison import Comparison

    if isinstance(result, Comparison):
        print_comparison(result)
    else:
        print_study(result)


def _study(data: Path, options: dict[str, Any]) -> "Study":
    several = take(options, _SEVERAL)
    if several["jobs"] or several["scheduler"]:
        notify("One run is studied in this process; --jobs and --scheduler spread several.")
    (dataset,) = load_with([data], options)

    from plantrc.study.benchmark_plan import BenchmarkOptions
    from plantrc.study.full_study import run_study

    return run_study(dataset, benchmarks=BenchmarkOptions(**take(options, _BENCHMARKS)), **options)


def _compare(data: tuple[Path, ...], options: dict[str, Any]) -> "Comparison":
    spare_blas_threads()
    from plantrc.batch.runs import compare_runs
    from plantrc.batch.workers import Workers
    from plantrc.study.benchmark_plan import BenchmarkOptions

    options["workers"] = Workers(**take(options, WORKERS))
    options["cache"] = not options.pop("no_cache")
    options["reading"] = take(options, READING)
    options["benchmarks"] = BenchmarkOptions(**take(options, _BENCHMARKS))
    comparison = compare_runs(data, on_progress=counting("Studying the runs"), **options)
    if comparison.n_cached:
        notify(f"{comparison.n_cached} of {len(data)} runs came from the cache; --no-cache redoes them.")
    return comparison


def _score_model(model: Path, data: tuple[Path, ...], options: dict[str, Any]) -> Outcome:
    given = given_flags()
    # A model knows its state and inputs, but giving them again as for `train` does no harm.
    allowed = ("model", "exclude", "split", "as_json", *(option.name for option in (*ROLES, *READING)))
    if unused := [flag for name, flag in given.items() if name not in allowed]:
        raise click.UsageError(f"a saved model is scored as it is, so {unused[0]} does not go with --model")
    if len(data) > 1:
        raise click.UsageError("--model scores one run or table at a time")
    (dataset,) = load_with(data, options)

    from plantrc.sensing.transfer import score_model

    split = options["split"] if "split" in given else None
    transfer = score_model(
        model, dataset, targets=options["targets"], exclude=options["exclude"], split=split
    )

    def show() -> None:
        from plantrc.report.sensing import print_transfer

        print_transfer(transfer)

    return Outcome(transfer, show)
