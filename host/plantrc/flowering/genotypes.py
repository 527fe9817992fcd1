"""How much more or less development each line needs, and how that changes with day length.

It is a mixed model: a fixed effect for each planting, and for each line a random level and slope, whose
covariance is estimated by expectation-maximisation. Several responses are fitted at once, with one shrinkage.
"""

from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.flowering.markers import FEWEST_MARKED_LINES, MarkerFit, Markers, regress_on_markers
from plantrc.flowering.trial import Trial

_ROUNDS = 12
_NEGLIGIBLE = 1e-9
# A plot this many robust standard deviations from its planting's median is more likely a slip of the pen.
_FARTHEST_DEVIATIONS = 8


@dataclass(frozen=True)
class LineFit:
    """response = `plantings`[planting] + `lines`[line, 0] + `lines`[line, 1] * covariate + noise.

    `plantings` is (n_plantings, n_responses), and `lines` (n_lines, 2, n_responses), or without a covariate
    (n_lines, 1, n_responses); both are zero where there are no observations.
    `reliability`, (n_lines,), is the share of a line's variance that is known.
    """

    plantings: FloatArray
    lines: FloatArray
    reliability: FloatArray
    level_variance: float


def fit_lines(
    trial: Trial, responses: FloatArray, covariate: FloatArray | None = None, prior: FloatArray | None = None
) -> LineFit:
    """`responses` is (n_observations, n_responses), `covariate` (n_plantings,), and `prior` like `lines`."""
    n_plantings, n_lines = len(trial.plantings.sowing), len(trial.lines)
    design = np.column_stack([np.ones(n_plantings), *([] if covariate is None else [covariate])])
    n_effects, n_responses = design.shape[1], responses.shape[1]
    prior = np.zeros((n_lines, n_effects, n_responses)) if prior is None else prior
    rows = design[trial.planting]
    responses = _tamed(responses, trial.planting) - np.einsum("oe,oer->or", rows, prior[trial.line])

    # From here on only sums over lines and plantings are needed.
    pairs = trial.line * n_plantings + trial.planting
    counts = np.bincount(pairs, minlength=n_lines * n_plantings).reshape(n_lines, n_plantings).astype(float)
    repeated = np.repeat(counts, n_effects, axis=0)
    crossed = repeated * np.tile(design.T, (n_lines, 1))  # (n_lines * n_effects, n_plantings)
    information = (crossed @ design).reshape(n_lines, n_effects, n_effects)
    sizes, tested = np.maximum(counts.sum(axis=0), 1)[:, None], counts.any(axis=1)
    means = _sum_by(trial.planting, responses, n_plantings) / sizes
    centred = responses - means[trial.planting]
    totals = np.stack([_sum_by(trial.line, centred * row[:, None], n_lines) for row in rows.T], axis=1)
    squares = float((centred**2).sum()) / n_responses

    n_free = max(len(responses) - np.count_nonzero(counts.any(axis=0)), 1)
    noise = floor = _NEGLIGIBLE * (1 + squares / n_free)
    noise += squares / n_free / 4
    covariance = np.diag([3 * noise, noise / 3][:n_effects])
    for _ in range(_ROUNDS):
        posterior = _inverse(information + noise * _inverse(covariance))
        # Solving for the plantings exactly matters where few lines link one year to the next.
        # A matrix times its own transpose takes half the time of another product, hence the roots.
        roots = np.linalg.cholesky(posterior).mT.reshape(-1, n_effects) @ design.T
        roots *= repeated
        pulls = crossed.T @ (posterior @ totals).reshape(-1, n_responses)
        shifts = np.linalg.solve(np.diag(sizes[:, 0]) - roots.T @ roots, -pulls)
        lines = posterior @ (totals - (crossed @ shifts).reshape(totals.shape))
        noise = max((squares - (lines * totals).sum() / n_responses) / n_free, floor)
        spread = np.tensordot(lines, lines, ((0, 2), (0, 2))) / n_responses  # an untested line adds nothing
        covariance = (spread + noise * np.tensordot(tested, posterior, 1)) / tested.sum()
        covariance += floor * np.eye(n_effects)
    reliability = np.clip(1 - noise * posterior[:, 0, 0] / covariance[0, 0], 0.05, 1) * tested
    return LineFit(means + shifts, prior + lines, reliability, float(covariance[0, 0]))


def typical_days(trial: Trial) -> FloatArray:
    """When the average line would flower in each planting, whichever lines were grown there."""
    return np.exp(fit_lines(trial, np.log(trial.days)[:, None]).plantings[:, 0])


@dataclass(frozen=True)
class Genetics:
    """`fit` uses the markers, where there are any; `plain` does not."""

    fit: LineFit
    plain: LineFit
    markers: MarkerFit | None


def fit_genetics(trial: Trial, responses: FloatArray, covariate: FloatArray) -> Genetics:
    """Each line is shrunk towards what its markers predict from the other lines, or towards the average."""
    plain = fit_lines(trial, responses, covariate)
    if trial.markers is None:
        return Genetics(plain, plain, None)
    rows = trial.markers.rows_of(trial.lines)
    taught = (rows >= 0) & (plain.reliability > 0)
    if taught.sum() < FEWEST_MARKED_LINES // 2:
        return Genetics(plain, plain, None)
    reliability = plain.reliability[taught]
    # Shrinking is undone, or the ridge would shrink a second time.
    effects = plain.lines[taught].reshape(len(reliability), -1) / reliability[:, None]
    markers = regress_on_markers(trial.markers.components[0][rows[taught]], effects, reliability)
    prior = marker_effects(markers, trial.markers)[rows] * (rows >= 0)[:, None, None]
    prior[taught] = markers.left_out.reshape(len(reliability), 2, -1)
    return Genetics(fit_lines(trial, responses, covariate, prior), plain, markers)


def marker_effects(fit: MarkerFit, markers: Markers) -> FloatArray:
    return fit.predict(markers).reshape(len(markers.lines), 2, -1)


def _sum_by(index: IntArray, values: FloatArray, n_groups: int) -> FloatArray:
    return np.column_stack([np.bincount(index, column, n_groups) for column in values.T])


def _inverse(matrices: FloatArray) -> FloatArray:
    """Of symmetric matrices of 1 or 2 rows, many times faster than LAPACK."""
    if matrices.shape[-1] == 1:
        return 1 / matrices
    determinants = matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] ** 2
    return np.asarray(matrices[..., ::-1, ::-1] * [[1, -1], [-1, 1]] / determinants[..., None, None])


def _tamed(responses: FloatArray, planting: IntArray) -> FloatArray:
    order = np.argsort(planting, kind="stable")
    medians = np.empty_like(responses)
    for rows in np.split(order, np.flatnonzero(np.diff(planting[order])) + 1):
        medians[rows] = np.median(responses[rows], axis=0)
    # The 90 % point, as most plots of a small trial may share a date.
    reach = _FARTHEST_DEVIATIONS * np.quantile(np.abs(responses - medians), 0.9, axis=0) / 1.645
    return np.asarray(np.clip(responses, medians - reach, medians + reach)) if reach.all() else responses
