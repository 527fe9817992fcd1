"""Which share each member gets in a target's estimate, from their errors forward in time."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from plantrc.dataset.table import FloatArray
from plantrc.readout.blend import LINEAR, Blend
from plantrc.sensing.validation import Folds

# A few days rank the members poorly, so shares are drawn towards being equal.
_PULL_TO_EQUAL_SHARES = 0.3
_SMALLEST_SHARE = 0.02
# The shares are fitted to the errors that judge them, so a blend has to win by a margin.
_ERROR_TO_BEAT = 0.95
_SHARE_OF_ROWS_AT_A_BOUND = 0.05
_NEAR_A_BOUND = 0.002


def choose_shares(errors: Mapping[str, FloatArray], folds: Folds) -> dict[str, float]:
    """Shares that add up to 1, from each member's errors on the checked rows; LINEAR alone unless beaten."""
    from scipy.optimize import nnls  # slow to import, and the linear readout has no need of it

    # A fit to few days says little of the final one, so a fold counts by the rows before it.
    edges = np.array(folds.edges[folds.checked.start :])
    weights = np.repeat(np.sqrt(edges[:-1] / edges[-2]), np.diff(edges))
    table = np.column_stack(list(errors.values())) * weights[:, None]
    products = table.T @ table
    smallest = float(np.diagonal(products).min())
    if not 0 < smallest <= products.max() < np.inf:
        return {LINEAR: 1.0}
    equal = np.full(len(errors), 1 / len(errors))
    pull, total = np.sqrt(_PULL_TO_EQUAL_SHARES), 1e3
    # Least squares of three things: the blend's errors, the distance from `equal`, and the sum's from 1.
    system = np.vstack(
        [
            np.linalg.qr(table, "r") / np.sqrt(smallest),
            pull * np.eye(len(errors)),
            np.full(len(errors), total),
        ]
    )
    shares = nnls(system, np.concatenate([np.zeros(len(errors)), pull * equal, [total]]))[0]
    shares[shares < _SMALLEST_SHARE * shares.sum()] = 0
    shares /= shares.sum()

    columns = (table @ shares, table[:, list(errors).index(LINEAR)])
    blended, plain = (np.add.reduceat(each**2, edges[:-1] - edges[0]) for each in columns)
    if blended.sum() > _ERROR_TO_BEAT * plain.sum() or np.mean(blended < plain) < 0.5:
        return {LINEAR: 1.0}
    return {name: float(share) for name, share in zip(errors, shares, strict=True) if share}


def add_up(shares: dict[str, float], members: Mapping[str, Blend]) -> Blend:
    """`members` has all that have a share, but for LINEAR."""
    parts = [members[name].scaled(share) for name, share in shares.items() if name != LINEAR]
    return Blend(
        shares,
        sum(part.intercept for part in parts),
        np.sum([part.signal_weights for part in parts], axis=0),
        {name: weights for part in parts for name, weights in part.bump_weights.items()},
        next((part.forest for part in parts if part.forest), None),
    )


def with_bounds(blend: Blend, target: FloatArray) -> Blend:
    """Bounds at the extremes where readings pile up, such as no light or saturated air."""
    lowest, highest = float(target.min()), float(target.max())
    floor, ceiling = (
        end
        if np.mean(np.abs(target - end) <= _NEAR_A_BOUND * (highest - lowest)) > _SHARE_OF_ROWS_AT_A_BOUND
        else None
        for end in (lowest, highest)
    )
    return replace(blend, floor=floor, ceiling=ceiling)
