"""What a study found, in plain words."""

from collections.abc import Iterator, Sequence

from plantrc.dataset.daytime import SECOND_US, format_span
from plantrc.dataset.selection import list_names
from plantrc.report.terminal import format_nmse
from plantrc.study.full_study import Study
from plantrc.study.results import Evaluation, Score

# A last-quarter error that is this many times the usual one, and worse by this much, counts as drift.
_DRIFT_RATIO, _DRIFT_NMSE = 2, 0.1
_MOST_NAMED = 12


def find_words(study: Study) -> list[tuple[str, str]]:
    """Each finding as a short lead and its explanation."""
    evaluation = study.evaluation
    return [*_verdicts(evaluation), *benchmark_findings(evaluation), *_drift(evaluation), *_channels(study)]


def _explained(score: Score) -> str:
    assert score.nmse is not None
    share = min(round(100 * (1 - score.nmse)), 99)
    return f"{score.task} ({f'{share} %' if share > 0 else 'none'}{' or more' * (share == 99)})"


def _why_untested(scores: Sequence[Score]) -> str | None:
    """A record that allows no test must not read as evidence that the state adds nothing."""
    return f"No test was possible ({scores[0].reason})." if all(s.p_value is None for s in scores) else None


def _verdicts(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    doubt = (
        "but not clearly more than the control's sensors do without a plant"
        if evaluation.control
        else "but without a control that may be the sensors and not the plant"
    )
    rivals = "the time of day" + (
        " (and, for a target, the present inputs)" if evaluation.columns.inputs else ""
    )
    words = {
        "plant": (
            "The plant carries information on",
            f"The state adds to {rivals}, and adds more than the control's sensors do.",
        ),
        "beyond clock": ("The sensors carry information on", f"The state adds to {rivals}, {doubt}."),
        "not shown": ("Nothing is shown for", f"This record does not show that the state adds to {rivals}."),
    }
    for verdict, (lead, meaning) in words.items():
        if scores := [score for score in evaluation.measured_scores if score.verdict == verdict]:
            names = list_names([score.task for score in scores], _MOST_NAMED)
            shares = list_names([_explained(score) for score in scores], _MOST_NAMED)
            yield (
                f"{lead} {names}.",
                f"{_why_untested(scores) or meaning} "
                f"Variation that the state alone explains in the test: {shares}.",
            )


def benchmark_findings(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    if not evaluation.benchmarks:
        return
    driver = evaluation.benchmarks.driver
    described = {
        "delay": ("Memory.", f"past values of {driver}", "delay"),
        "polynomial": ("Nonlinearity.", f"powers of {driver}", "degree"),
        "narma": ("Memory with nonlinearity.", f"the NARMA series of {driver}", "order"),
    }
    for kind, (lead, subject, parameter) in described.items():
        # The first power is only the input itself.
        scores = [
            s for s in evaluation.scores if s.kind == kind and s.nmse is not None and s.task != "polynomial:1"
        ]
        if shown := [score for score in scores if score.verdict != "not shown"]:
            text = f"The state adds to the baselines for {subject}, at {parameter} {_parameters(shown)}"
            by_plant = [score for score in shown if score.verdict == "plant"]
            if evaluation.control:
                some = "at all of these" if by_plant == shown else f"at {_parameters(by_plant)}"
                text += f"; it beats the control {some if by_plant else 'at none of these'}"
            yield lead, f"{text}."
        elif scores:
            none = f"No gain over the baselines is shown for {subject}, at any {parameter} tried."
            yield lead, _why_untested(scores) or none


def _parameters(scores: Sequence[Score]) -> str:
    return ", ".join(
        format_span((score.parameter or 0) * SECOND_US) if score.kind == "delay" else f"{score.parameter:g}"
        for score in scores
    )


def _drift(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    drifting = [
        f"{score.task} ({format_nmse(score.nmse)} to {format_nmse(score.nmse_last)})"
        for score in evaluation.measured_scores
        if score.nmse
        and score.nmse_last
        and score.nmse_last > max(_DRIFT_RATIO * score.nmse, score.nmse + _DRIFT_NMSE)
    ]
    if drifting:
        yield (
            "Drift.",
            f"Tested on the last quarter instead, the NMSE rises for {list_names(drifting, _MOST_NAMED)}.",
        )


def _channels(study: Study) -> Iterator[tuple[str, str]]:
    rank = study.properties.get("effective_rank")
    if rank and rank.value and (n_channels := len(study.evaluation.columns.state)) > 1:
        yield "Dimensionality.", f"The {n_channels} channels vary like {rank.value:.1f} independent ones."
