"""A trained model: ridge heads, the backbones that they read, and any fine-tuned weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.readout.documents import StoredFloat32, load_document, save_document
from plantrc.traits.backbones import Backbone
from plantrc.traits.climate import VARIABLES
from plantrc.traits.ensemble import BASELINE, CLIMATE, HeadFitter, TraitHead, with_tuned
from plantrc.traits.members import Inputs
from plantrc.traits.study import TraitStudy

_KIND = "traits train"


@dataclass(frozen=True, eq=False)
class Tuning:
    """The first backbone's parameters that were changed, and a linear head for all traits."""

    parameters: dict[str, StoredFloat32]
    weights: StoredFloat32  # (n_features, n_traits)
    intercepts: StoredFloat32
    epochs: int  # until it was at its best in validation


@dataclass(frozen=True, eq=False)
class TraitModel:
    backbones: tuple[Backbone, ...]
    heads: tuple[TraitHead, ...]
    tuning: Tuning | None = None

    def __post_init__(self) -> None:
        if not self.backbones or not self.heads:
            raise ValueError("it needs a backbone and a trait")
        for head in self.heads:
            names = [member.design.name for member in head.members]
            if names[0] != BASELINE or len(set(names)) < len(names):
                raise ValueError(f"the members of {head.trait} are misnamed")
            for member in head.members:
                n_centred = len(VARIABLES) * (member.design.side == "climate")
                is_sound = member.weights.ndim == 1 and len(member.centre) == n_centred
                if not is_sound or not 0 <= member.design.backbone < len(self.backbones):
                    raise ValueError(f"a member of {head.trait} does not fit its inputs")

    @property
    def needs_climate(self) -> bool:
        return any(head.named_weights().get(CLIMATE, 0) > 0 for head in self.heads)

    def predict(self, inputs: Inputs, paths: Sequence[Path], rows: IntArray) -> list[dict[str, FloatArray]]:
        """For each trait and set-up, on the fitted scale."""
        if self.tuning is None:
            return [head.predict(inputs, rows) for head in self.heads]
        from plantrc.traits.tuning import predict_tuned

        tuned = predict_tuned(inputs.features.backbones[0], self.tuning, [paths[row] for row in rows])
        return [head.predict(inputs, rows, column) for head, column in zip(self.heads, tuned.T, strict=True)]


def train_traits(study: TraitStudy, *, fine_tune_epochs: int = 0, rows: IntArray | None = None) -> TraitModel:
    """Fit to `rows`, or to all photographs. Every choice is made by leaving out groups of those rows.

    With `fine_tune_epochs`, the first backbone is also trained, for at most so many.
    """
    rows = np.arange(len(study.table)) if rows is None else rows
    fitter = HeadFitter(study.inputs, study.split.groups, study.seed)
    own_rows = [study.training_rows(trait, rows) for trait in study.traits]
    fits = [fitter.fit(trait, own) for trait, own in zip(study.traits, own_rows, strict=True)]
    heads, tuning = [head for head, _ in fits], None
    if fine_tune_epochs:
        from plantrc.traits.tuning import fine_tune

        tuning, tuned = fine_tune(study, own_rows, fitter, fine_tune_epochs)
        for index, (trait, own, (head, frozen)) in enumerate(zip(study.traits, own_rows, fits, strict=True)):
            is_held = ~np.isnan(tuned[own, index])
            heads[index] = with_tuned(
                head, frozen[is_held], tuned[own[is_held], index], trait.targets[own[is_held]]
            )
    return TraitModel(
        tuple(local.backbone for local in study.inputs.features.backbones), tuple(heads), tuning
    )


def save_trait_model(model: TraitModel, path: Path | str, *, overwrite: bool = False) -> None:
    """As one JSON file, which names its backbones but does not hold them."""
    save_document(model, _KIND, path, overwrite=overwrite)


def load_trait_model(path: Path | str) -> TraitModel:
    """From a file of `save_trait_model`. Loading runs no code from it."""
    return load_document(TraitModel, _KIND, path)


def as_trait_model(model: TraitModel | Path | str) -> TraitModel:
    return model if isinstance(model, TraitModel) else load_trait_model(model)
