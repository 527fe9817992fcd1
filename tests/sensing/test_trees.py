from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from xgboost import XGBRegressor

from plantrc.errors import PlantrcError
from plantrc.readout.documents import load_document, save_document
from plantrc.readout.trees import Forest

RNG = np.random.default_rng(0)
FEATURES = np.round(RNG.normal(size=(600, 5)), 1)  # rounded, so that rows fall on thresholds
TARGET = 20 + np.sin(2 * FEATURES[:, 0]) * FEATURES[:, 1] + 0.1 * RNG.normal(size=600)
HOLED = np.where(RNG.random(FEATURES.shape) < 0.1, np.nan, FEATURES)


@dataclass(frozen=True)
class Wood:
    forests: dict[str, Forest]


@pytest.fixture(scope="module")
def forest():
    return Forest.from_sklearn(RandomForestRegressor(3, random_state=0).fit(FEATURES, TARGET).estimators_)


@pytest.mark.parametrize("features", [FEATURES, HOLED], ids=["whole", "holed"])
@pytest.mark.parametrize("family", [RandomForestRegressor, ExtraTreesRegressor, XGBRegressor])
def test_a_forest_predicts_what_its_library_does(family, features):
    fitted = family(n_estimators=10, random_state=0, n_jobs=1).fit(features[:400], TARGET[:400])
    forest = (
        Forest.from_xgboost(fitted.get_booster())
        if family is XGBRegressor
        else Forest.from_sklearn(fitted.estimators_)
    )
    np.testing.assert_allclose(forest.predict(features), fitted.predict(features), rtol=1e-6)


def test_a_stored_forest_predicts_the_same(forest, tmp_path):
    save_document(Wood({"a": forest}), "wood", tmp_path / "wood.json")
    loaded = load_document(Wood, "wood", tmp_path / "wood.json").forests["a"]
    np.testing.assert_array_equal(loaded.predict(FEATURES), forest.predict(FEATURES))
    with pytest.raises(PlantrcError, match=r"not a model from `plantrc train`.*'wood'"):
        load_document(Wood, "train", tmp_path / "wood.json")


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("left", 0, "later nodes"),
        ("left", 10**6, "later nodes"),
        ("feature", 5, "feature"),
        ("roots", -1, "start"),
    ],
)
def test_a_forest_that_loops_or_leads_nowhere_is_refused(forest, field, value, message):
    changed = getattr(forest, field).copy()
    changed[0] = value
    with pytest.raises(ValueError, match=message):
        replace(forest, **{field: changed})
