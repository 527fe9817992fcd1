"""Flowering scores and dates as tables for the terminal."""

from rich.console import Console
from rich.text import Text

from plantrc.explain.results import FAMILY_TITLES
from plantrc.flowering.development import BASELINE, DEFAULT
from plantrc.flowering.evaluation import COVERAGE, FloweringEvaluation
from plantrc.flowering.forecast import Forecast, Prediction
from plantrc.flowering.model import FloweringModel
from plantrc.importers.raw_table import count_of
from plantrc.notices import print_notices
from plantrc.report.tables import number_table, print_table, title_line

_TITLES = FAMILY_TITLES | {
    "calendar": "Calendar days",
    "degree_days": "Degree days",
    BASELINE: "Photothermal (baseline)",
    DEFAULT: "Combined (default)",
}
_MOST_ENVIRONMENTS, _MOST_PREDICTIONS = 5, 30
_LINE_NOTES = {"tested": "", "markers": "from markers", "average": "average line"}


def _cells(score: dict[str, float]) -> list[str]:
    return [f"{score['rmse']:.2f}", f"{score['mae']:.2f}", f"{score['bias']:+z.2f}"]


def print_evaluation(evaluation: FloweringEvaluation, console: Console | None = None) -> None:
    console, result = console or Console(), evaluation.to_json()
    environments = sorted(result["environments"], key=lambda each: -each["rmse"])
    counts = f"{result['observations']:,} observations, {count_of(result['genotypes'], 'line')}"
    console.print(title_line(evaluation.trial.source, f"{counts}, {len(environments)} environments", False))
    console.print(
        f"Errors in days, leaving {evaluation.leave_out}s out in {result['folds']} folds.", highlight=False
    )
    models = number_table("Model", ["RMSE", "MAE", "Bias"])
    for name, score in result["models"].items():
        models.add_row(_TITLES[name], *_cells(score), style="bold" if name == DEFAULT else "")
    print_table(console, models)
    worst = number_table("Hardest environments", ["Observations", "Mean days", "RMSE", "MAE", "Bias"])
    for each in environments[:_MOST_ENVIRONMENTS]:
        worst.add_row(
            Text(each["env"]), f"{each['observations']:,}", f"{each['mean_days']:.1f}", *_cells(each)
        )
    print_table(console, worst, space_before=False)
    console.print(
        Text(f"{100 * COVERAGE:.0f} % intervals held {100 * result['coverage']:.0f} % of the observations.")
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
    headings = [*names, "Days", "Date", f"{100 * COVERAGE:.0f} % interval"]
    table = number_table(headings[0], headings[1:])
    for column in table.columns[: len(names)]:
        column.justify, column.no_wrap, column.overflow = "left", False, "fold"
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
