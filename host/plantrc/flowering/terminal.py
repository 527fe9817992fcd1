"""Flowering scores and dates as tables for the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from plantrc.explain.results import FAMILY_TITLES
from plantrc.flowering.development import BASELINE, DEFAULT
from plantrc.flowering.evaluation import COVERAGE, FloweringEvaluation
from plantrc.flowering.forecast import Forecast, Prediction
from plantrc.flowering.model import FloweringModel
from plantrc.notices import print_notices

_TITLES = FAMILY_TITLES | {
    "calendar": "Calendar days",
    "degree_days": "Degree days",
    BASELINE: "Photothermal (baseline)",
    DEFAULT: "Combined (default)",
}
_MOST_ENVIRONMENTS, _MOST_PREDICTIONS = 5, 30
_LINE_NOTES = {"tested": "", "markers": "from markers", "average": "average line"}


def _table(left: Iterable[str], right: Iterable[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in left:
        table.add_column(title, overflow="fold")
    for title in right:
        table.add_column(title, justify="right", no_wrap=True)
    return table


def _cells(score: dict[str, float]) -> list[str]:
    return [f"{score['rmse']:.2f}", f"{score['mae']:.2f}", f"{score['bias']:+z.2f}"]


def print_evaluation(evaluation: FloweringEvaluation, console: Console | None = None) -> None:
    console, result = console or Console(), evaluation.to_json()
    environments = sorted(result["environments"], key=lambda each: -each["rmse"])
    n_lines = result["genotypes"]
    counts = f"{result['observations']:,} observations, {n_lines:,} line{'s' * (n_lines > 1)}"
    console.print(
        Text.assemble((evaluation.trial.source, "bold"), f": {counts}, {len(environments)} environments")
    )
    console.print(
        f"Errors in days, leaving {evaluation.leave_out}s out in {result['folds']} folds.\n", highlight=False
    )
    models = _table(["Model"], ["RMSE", "MAE", "Bias"])
    for name, score in result["models"].items():
        models.add_row(_TITLES[name], *_cells(score), style="bold" if name == DEFAULT else "")
    console.print(models)
    console.print()
    worst = _table(["Hardest environments"], ["Observations", "Mean days", "RMSE", "MAE", "Bias"])
    for each in environments[:_MOST_ENVIRONMENTS]:
        worst.add_row(
            Text(each["env"]), f"{each['observations']:,}", f"{each['mean_days']:.1f}", *_cells(each)
        )
    console.print(worst)
    console.print(
        Text(f"\n{100 * COVERAGE:.0f} % intervals held {100 * result['coverage']:.0f} % of the observations.")
    )
    console.print(Text("Every model has an effect for each line. A positive bias is late.", "dim"))
    print_notices(evaluation.trial.notices)


def describe_response(model: FloweringModel) -> str:
    fitted = model.predictor.development.photothermal.cardinals
    text = (
        f"Base {fitted.base_c:.0f} ± {fitted.base_sd_c:.0f} °C, "
        f"optimum {fitted.optimum_c:.0f} ± {fitted.optimum_sd_c:.0f} °C"
    )
    if abs(fitted.sensitivity_per_h) < fitted.sensitivity_sd_per_h:
        return f"{text}; no response to day length is shown."
    return (
        f"{text}; an hour more of day changes the rate by "
        f"{100 * fitted.sensitivity_per_h:+.0f} ± {100 * fitted.sensitivity_sd_per_h:.0f} %."
    )


def print_forecast(forecast: Forecast, console: Console | None = None) -> None:
    console, shown = console or Console(), forecast.predictions[:_MOST_PREDICTIONS]
    if forecast.simulated:
        console.print(Text("SIMULATED: the weather comes from a virtual board.", "yellow"))
    names = {"Environment": [each.env for each in shown], "Genotype": [each.genotype for each in shown]}
    names = {title: cells for title, cells in names.items() if any(cells)}
    table = _table(names, ["Days", "Date", f"{100 * COVERAGE:.0f} % interval"])
    table.add_column("Notes")
    for row, each in enumerate(shown):
        timing = ["-", "-", "-"]
        if each.flowering_date and each.date_low and each.date_high:
            interval = f"{each.date_low[5:]} to {each.date_high[5:]}"
            timing = [f"{each.days_to_flower:.0f}", each.flowering_date, interval]
        table.add_row(*(Text(cells[row]) for cells in names.values()), *timing, _notes(each))
    console.print(table)
    if (n_hidden := len(forecast.predictions) - len(shown)) > 0:
        console.print(Text(f"... and {n_hidden:,} more, which -o FILE.csv or --json gives.", "dim"))
    print_notices(forecast.notices)


def _notes(prediction: Prediction) -> str:
    notes = [
        _LINE_NOTES[prediction.line],
        "weather ends early" * prediction.weather_ends_early,
        "unusual weather" * bool(prediction.outside_training),
    ]
    return ", ".join(filter(None, notes))
