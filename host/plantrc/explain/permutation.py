"""Permutation importance over held-out blocks, whatever a block is: a day, or a field trial.

Rows inside a block are not independent. So a driver takes its values from another whole block, which keeps
their course in time, and the blocks are the observations behind each interval.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import BoolArray, FloatArray
from plantrc.errors import PlantrcError
from plantrc.explain.results import Agreement, Driver, Explanation, Family, Importance, Subject
from plantrc.study.statistics import t_critical

GROUP_ABOVE = 0.85
FEWEST_BLOCKS = 3
# With many blocks a trifle is significant. This share of the error of guessing the mean is not a trifle.
_SMALLEST_SHARE = 0.01
# A family that removes less of that error has nothing to explain.
_LEAST_SKILL = 0.05


@dataclass(frozen=True)
class HeldOut:
    """A block, with models that have not seen it.

    `errors(mask)` gives each family's mean error, (n_families,), with the features in `mask` shuffled.
    `error_of_mean` is that of a constant guess.
    """

    errors: Callable[[BoolArray], FloatArray]
    error_of_mean: float
    weight: float = 1.0


def shuffled(own: FloatArray, donors: FloatArray, mask: BoolArray) -> FloatArray:
    """`own`, (..., n_features), once for each of `donors`, (n_donors, ..., n_features), which lend `mask`."""
    return np.where(mask, donors, own) if mask.any() else own[None]


def rank_correlations(features: FloatArray) -> FloatArray:
    """Spearman's correlations between the columns, without sign; 0 where one is constant."""
    from scipy.stats import rankdata

    ranks = rankdata(features, axis=0) - (len(features) + 1) / 2
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
    return np.asarray(np.abs(ranks.T @ ranks))


def group_features(correlations: FloatArray, above: float) -> list[list[int]]:
    """Groups whose members correlate above `above`, on average. Alone, each would hide behind the others."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if not 0 < above <= 1:
        raise PlantrcError(f"--group-above takes a correlation above 0 and up to 1, not {above}")
    if len(correlations) == 1 or above == 1:
        return [[index] for index in range(len(correlations))]
    distances = np.maximum(1 - correlations[np.triu_indices(len(correlations), 1)], 0)
    labels = fcluster(linkage(distances, "average"), 1 - above, "distance")
    return sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))


def measure_importance(
    subject: Subject,
    families: Sequence[str],
    names: Sequence[str],
    groups: Sequence[Sequence[int]],
    blocks: Iterable[HeldOut],
) -> Explanation:
    """Shuffle each group of features in each block. There must be at least `FEWEST_BLOCKS` blocks."""
    masks = [np.isin(np.arange(len(names)), group) for group in ((), *groups)]
    measured = [
        ([block.errors(mask) for mask in masks], block.error_of_mean, block.weight) for block in blocks
    ]
    errors, errors_of_mean, weights = (np.array(column) for column in zip(*measured, strict=True))
    weights = weights / weights.sum()
    error_of_mean, intact = weights @ errors_of_mean, weights @ errors[:, 0]
    predicts = intact < (1 - _LEAST_SKILL) * error_of_mean

    rises = errors[:, 1:] - errors[:, :1]  # (n_blocks, n_groups, n_families)
    means = np.tensordot(weights, rises, 1)
    n_blocks = len(weights)
    variances = np.tensordot(weights**2, (rises - means) ** 2, 1) * n_blocks / (n_blocks - 1)
    margins = t_critical(n_blocks - 1) * np.sqrt(variances)
    matters = predicts & (means > margins) & (means > _SMALLEST_SHARE * error_of_mean)
    ranks = 1 + np.argsort(np.argsort(-means, axis=0, kind="stable"), axis=0)

    def driver(group: int) -> Driver:
        columns = (each[group].tolist() for each in (means, margins, ranks, matters))
        scores = {
            family: Importance(mean, (mean - margin, mean + margin), rank, matter)
            for family, mean, margin, rank, matter in zip(families, *columns, strict=True)
        }
        members = tuple(names[index] for index in groups[group])
        return Driver(members, scores, _agreement(matters[group, predicts]))

    order = np.argsort(-means[:, predicts | ~predicts.any()].mean(axis=1), kind="stable")
    skills = dict(zip(families, map(Family, intact.tolist(), predicts.tolist()), strict=True))
    return Explanation(subject, n_blocks, skills, tuple(driver(int(group)) for group in order))


def _agreement(votes: BoolArray) -> Agreement:
    if not votes.any():
        return "none"
    return "all" if votes.all() and len(votes) > 1 else "some"
