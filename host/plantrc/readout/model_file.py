"""The file of a model from `plantrc train`."""

from pathlib import Path

from plantrc.errors import PlantrcError
from plantrc.readout.documents import load_document, save_document
from plantrc.readout.model import Model

_KIND = "train"

# Indenting is slow, and nobody reads the weights of a camera.
_MOST_CHANNELS_TO_INDENT = 100


def save_model(model: Model, path: Path | str, *, overwrite: bool = False) -> None:
    """Write the `model` of what `train` or `adapt` gives. A file is replaced only with `overwrite`."""
    if not isinstance(model, Model):
        raise PlantrcError(f"save_model takes a Model, not a {type(model).__name__}; pass its .model")
    save_document(
        model, _KIND, path, overwrite=overwrite, indented=len(model.state) <= _MOST_CHANNELS_TO_INDENT
    )


def load_model(path: Path | str) -> Model:
    """Read what `save_model` wrote. Every field is checked, and no code is run."""
    return load_document(Model, _KIND, path)


def as_model(model: Model | Path | str) -> Model:
    return model if isinstance(model, Model) else load_model(model)
