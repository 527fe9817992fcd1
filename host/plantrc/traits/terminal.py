"""Scores and predictions as tables, which the terminal and the report share."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.markup import escape
from rich.text import Text

from plantrc.notices import print_notices
from plantrc.report.tables import number_table
from plantrc.traits.ensemble import CLIMATE, ENSEMBLE, PLASTICITY, SETUPS
from plantrc.traits.evaluation import TraitEvaluation, TraitScore
from plantrc.traits.prediction import TraitPredictions
from plantrc.traits.scores import Breakdown, Metrics

LEGEND = (
    "R²: 1 is perfect, 0 is no better than the mean. MAE: in the trait's unit. NMAE: the mean error as a "
    "share of the range. Bias: predicted less observed. For log10 traits, all but MAE are on that scale."
)
_MOST_GROUPS = 20
# The paper's set-ups keep their rows where the data do not allow them.
_NEEDS = {
    PLASTICITY: "standard deviations (a column TRAIT_sd, or --species-table)",
    CLIMATE: "WorldClim's columns or --climate",
}


@dataclass(frozen=True)
class Listing:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_text_columns: int = 1
    note: str = ""


def format_value(value: float) -> str:
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:#.3g}".rstrip(".")


def format_r2(r2: float | None) -> str:
    return "-" if r2 is None else f"{r2:.3f}" if r2 > -10 else f"{r2:.3g}"


def trait_title(score: TraitScore) -> str:
    return score.trait.name + " (log10)" * score.trait.log


def _cells(metrics: Metrics) -> list[str]:
    return [format_r2(metrics.r2), format_value(metrics.mae), f"{100 * metrics.nmae:.1f} %"]


def heading_lines(evaluation: TraitEvaluation) -> list[str]:
    study = evaluation.study
    backbones = [
        f"{local.backbone.name} ({local.backbone.precision})" for local in study.inputs.features.backbones
    ]
    return [
        f"{study.table.records.source}: {len(study.table):,} photographs",
        f"Backbone: {', '.join(backbones)}",
        f"Split: {study.split.description}",
    ]


def setups_listing(evaluation: TraitEvaluation) -> Listing:
    rows = []
    for score in evaluation.scores:
        rows.append([trait_title(score), "mean only", *_cells(score.mean), ""])
        for name in SETUPS:
            interval = "{:.2f} to {:.2f}".format(*score.r2_ci) if name == ENSEMBLE and score.r2_ci else ""
            if name in score.setups:
                rows.append(["", name, *_cells(score.setups[name]), interval])
            elif name in _NEEDS:
                rows.append(["", name, "-", "-", "-", ""])
    note = " ".join(
        f"{name.capitalize()} needs {need}."
        for name, need in _NEEDS.items()
        if any(name not in score.setups for score in evaluation.scores)
    )
    return Listing(["trait", "set-up", "R²", "MAE", "NMAE", "95 % CI of R²"], rows, 2, note)


def members_listing(score: TraitScore) -> Listing:
    rows = [[name, *_cells(metrics), f"{score.weights[name]:.2f}"] for name, metrics in score.members.items()]
    return Listing(["member", "R²", "MAE", "NMAE", "weight"], rows)


def breakdown_listing(breakdown: Breakdown, most: int | None = None) -> Listing:
    shown = list(breakdown.groups.items())[:most]
    rows = [[name, f"{each.n:,}", *_cells(each), format_value(each.bias)] for name, each in shown]
    note = f"{100 * breakdown.error_share:.0f} % of the errors' variance lies between these groups"
    note += "." if breakdown.p_value is None else f" (p = {breakdown.p_value:.3f})."
    if n_hidden := len(breakdown.groups) - len(shown):
        note += f" --json and --report list {n_hidden:,} more."
    return Listing([breakdown.column, "n", "R²", "MAE", "NMAE", "bias"], rows, note=note)


def print_trait_scores(evaluation: TraitEvaluation, console: Console | None = None) -> None:
    """The tables of `plantrc traits eval`."""
    console = console or Console()
    console.print(Text("\n".join(heading_lines(evaluation)) + "\n"))
    _print(setups_listing(evaluation), console)
    for score in evaluation.scores:
        for breakdown in score.breakdowns:
            console.print(Text(f"\n{trait_title(score)} by {breakdown.column}", "bold"))
            _print(breakdown_listing(breakdown, _MOST_GROUPS), console)
    console.print(Text("\n" + LEGEND, "dim"))
    print_notices(evaluation.notices)


def print_predictions(predictions: TraitPredictions, console: Console | None = None) -> None:
    cells = [
        [str(predictions.paths[row]), *(format_value(each[row]) for each in predictions.values.values())]
        for row in predictions.predicted_rows
    ]
    _print(Listing(["image", *predictions.values], cells), console or Console())


def _print(listing: Listing, console: Console) -> None:
    first, *others = map(escape, listing.headings)
    table = number_table(first, others)
    for column in table.columns[: listing.n_text_columns]:
        column.justify = "left"
    for row in listing.rows:
        table.add_row(*map(Text, row), style="bold" if row[1] == ENSEMBLE else None)
    console.print(table)
    if listing.note:
        console.print(Text(listing.note))
