"""A trait's set-ups, and their ensemble, with weights learnt from predictions for left-out groups."""

from dataclasses import dataclass, replace

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.traits.labels import Trait, draw_targets
from plantrc.traits.members import Design, Fitter, Inputs, Member
from plantrc.traits.splits import deal

BASELINE, PLASTICITY, CLIMATE, FINE_TUNED, ENSEMBLE = (
    "baseline",
    "plasticity",
    "climate",
    "fine-tuned",
    "ensemble",
)
SETUPS = (BASELINE, PLASTICITY, CLIMATE, FINE_TUNED, ENSEMBLE)

_FEWEST_ROWS = 5
# Leaving out a large group costs a decomposition, so such groups share a few folds.
_LARGE_GROUP, _MOST_LARGE_FOLDS = 64, 10


@dataclass(frozen=True, eq=False)
class TraitHead:
    """The ensemble is `mean` plus each weight times its member's departure from `mean`."""

    trait: str
    unit: str | None
    log: bool
    never_negative: bool
    mean: float
    members: tuple[Member, ...]  # the baseline first
    weights: tuple[float, ...]
    tuned_weight: float = 0.0

    def __post_init__(self) -> None:
        if not self.members or len(self.weights) != len(self.members):
            raise ValueError("each member needs one weight")

    def predict(
        self, inputs: Inputs, rows: IntArray, tuned: FloatArray | None = None
    ) -> dict[str, FloatArray]:
        """For each set-up and member, on the fitted scale. Without climate, the baseline stands in."""
        found = {member.design.name: member.predict(inputs, rows) for member in self.members}
        if CLIMATE in found:
            found[CLIMATE] = np.where(np.isnan(found[CLIMATE]), found[BASELINE], found[CLIMATE])
        ensemble = self.mean + np.array(self.weights) @ (np.array(list(found.values())) - self.mean)
        if tuned is not None:
            found[FINE_TUNED] = tuned
            ensemble += self.tuned_weight * (tuned - self.mean)
        found[ENSEMBLE] = ensemble
        return {
            name: np.maximum(values, 0) if self.never_negative else values for name, values in found.items()
        }

    def named_weights(self) -> dict[str, float]:
        named = {
            member.design.name: weight for member, weight in zip(self.members, self.weights, strict=True)
        }
        return named | ({FINE_TUNED: self.tuned_weight} if self.tuned_weight else {})


def learn_weights(predictions: FloatArray, truths: FloatArray, mean: float) -> FloatArray:
    """Stacked regression on (n_members, n_rows), shrunk towards the first member alone.

    Weights are not negative, and need not sum to 1: ridge shrinks towards the mean, and a sum above 1
    undoes some of that.
    """
    from scipy.optimize import nnls

    size = np.abs(truths - mean).max() or 1
    members, wanted = (predictions.T - mean) / size, (truths - mean) / size
    stacked = nnls(members, wanted, maxiter=1000)[0]
    # With few rows, the best weights mostly fit noise. James and Stein's rule keeps the share 1 - 1/t².
    gains = (members[:, 0] - wanted) ** 2 - (members @ stacked - wanted) ** 2
    signal, noise = gains.mean() ** 2, gains.var() / len(gains)
    share = 1 - noise / signal if signal > noise else 0
    return np.asarray(share * stacked + (1 - share) * np.eye(len(stacked))[0])


class HeadFitter:
    """`groups` has one place for each photograph."""

    def __init__(self, inputs: Inputs, groups: IntArray, seed: int) -> None:
        self._inputs, self._groups, self._seed = inputs, groups, seed
        self._fitters: list[Fitter] = []

    def fit(self, trait: Trait, rows: IntArray) -> tuple[TraitHead, FloatArray]:
        """Also the ensemble's predictions for `rows`, each from members that left its group out."""
        if not self._is_enough(rows):
            raise PlantrcError(
                f"{trait.name} has {len(rows)} training photographs in {len(set(self._groups[rows]))} groups "
                f"on one side of the split; it needs {_FEWEST_ROWS} in 2"
            )
        truths, fitter = trait.targets[rows], self.fitter(rows)
        never_negative = not trait.log and bool(truths.min() >= 0)
        fits = [fitter.fit(design, truths, truths, never_negative) for design in self._designs(trait)]
        if trait.deviations is not None:
            drawn = draw_targets(trait, self._seed)[rows]
            fits.append(fitter.fit(Design(PLASTICITY), drawn, truths, never_negative))
        if (climate := self._inputs.climate) is not None:
            is_known = ~np.isnan(climate[rows]).any(axis=1)
            if not self._is_enough(rows[is_known]):
                raise PlantrcError(
                    f"only {is_known.sum()} training photographs have a climate; add --no-climate"
                )
            design, known, validation = Design(CLIMATE, side="climate"), truths[is_known], fits[0][1].copy()
            member, validation[is_known] = self.fitter(rows[is_known]).fit(
                design, known, known, never_negative
            )
            fits.append((member, validation))
        members, validations, mean = (
            tuple(fit[0] for fit in fits),
            np.array([fit[1] for fit in fits]),
            truths.mean(),
        )
        weights = learn_weights(validations, truths, mean)
        head = TraitHead(
            trait.name, trait.unit, trait.log, never_negative, float(mean), members, tuple(weights.tolist())
        )
        return head, mean + weights @ (validations - mean)

    def fitter(self, rows: IntArray) -> Fitter:
        """The last two are kept, as the next trait often has the same rows."""
        for fitter in self._fitters:
            if np.array_equal(fitter.rows, rows):
                return fitter
        groups = self._groups[rows]
        sizes = np.unique(groups, return_counts=True)[1]
        if (sizes > _LARGE_GROUP).sum() > _MOST_LARGE_FOLDS:
            groups = deal(groups, _MOST_LARGE_FOLDS, self._seed)
        self._fitters = [*self._fitters[-1:], Fitter(self._inputs, rows, groups)]
        return self._fitters[-1]

    def _is_enough(self, rows: IntArray) -> bool:
        return len(rows) >= _FEWEST_ROWS and len(set(self._groups[rows].tolist())) >= 2

    def _designs(self, trait: Trait) -> list[Design]:
        designs = [Design(BASELINE), Design("texture", spreads=True), Design("colours", 0, True, "colours")]
        designs += [] if trait.log else [Design("cover", 0, True, "cover")]
        n_backbones = len(self._inputs.features.statistics)
        return designs + [Design(f"backbone {index + 1}", index) for index in range(1, n_backbones)]


def with_tuned(head: TraitHead, frozen: FloatArray, tuned: FloatArray, truths: FloatArray) -> TraitHead:
    """Give a fine-tuned network the share of the ensemble that does best on its validation rows."""
    gap = tuned - frozen
    share = float(np.clip(gap @ (truths - frozen) / (gap @ gap), 0, 1)) if gap.any() else 0.0
    return replace(head, weights=tuple(weight * (1 - share) for weight in head.weights), tuned_weight=share)
