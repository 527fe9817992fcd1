"""`photographs.json` holds made-up features, and what the stored model made of them at the time."""

import json
from pathlib import Path

import numpy as np
import pytest

from plantrc.traits.features import Features
from plantrc.traits.members import Inputs
from plantrc.traits.model import load_trait_model

FOLDERS = sorted(Path(__file__).parents[1].glob("stored/v*/traits"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_a_stored_model_gives_the_same_traits(folder):
    photos = json.loads((folder / "photographs.json").read_text("utf-8"))
    stored = {key: np.array([photo[key] for photo in photos], float) for key in photos[0]}
    features = Features(
        (), (stored["statistics"].astype(np.float32),), stored["colours"].astype(np.float32), ()
    )
    model = load_trait_model(folder / "model.json")
    height, cover = model.predict(Inputs(features, stored["climate"]), [], np.arange(len(photos)))
    assert [(head.trait, head.log) for head in model.heads] == [("height", True), ("cover", False)]
    assert 10 ** height["ensemble"] == pytest.approx(stored["height"])
    assert cover["ensemble"] == pytest.approx(stored["cover"])
