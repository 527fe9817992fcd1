import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from plantrc.readout.dual import RowRidge

ALPHAS = np.array([0.01, 30.0])


def rows(n_features):
    random = np.random.default_rng(0)
    features = 200 + random.normal(size=(40, n_features)) * random.uniform(0.1, 5, n_features)
    features[:, 0] = 0.1
    return features, features[:, 1:3] + random.normal(size=(40, 2))


@pytest.mark.parametrize("n_features", [6, 90])
def test_a_fit_is_scikit_learns(n_features):
    features, targets = rows(n_features)
    ours = RowRidge(features[:30]).fit(targets[:30], ALPHAS).predict(features[30:])
    theirs = make_pipeline(StandardScaler(), Ridge(ALPHAS)).fit(features[:30], targets[:30])
    assert_allclose(ours, theirs.predict(features[30:]), rtol=1e-8)


@pytest.mark.parametrize("n_features", [6, 90])
def test_held_out_groups_of_any_size_match_fitting_again(n_features):
    features, targets = rows(n_features)
    groups = np.random.default_rng(1).permutation(np.repeat([7, 1, 2, 3, 4, 5], [1, 1, 3, 3, 12, 20]))
    ours, scaled = (
        RowRidge(features).held_out(targets, groups, ALPHAS),
        StandardScaler().fit_transform(features),
    )
    for at_alpha, alpha in zip(ours, ALPHAS, strict=True):
        for is_out in groups == np.unique(groups)[:, None]:
            again = Ridge(alpha).fit(scaled[~is_out], targets[~is_out])
            assert_allclose(at_alpha[is_out], again.predict(scaled[is_out]), rtol=1e-7)


def test_constant_features_give_the_mean_of_the_others():
    held_out = RowRidge(np.ones((3, 5))).held_out(np.array([[1.0], [2], [6]]), np.arange(3), ALPHAS)
    assert_allclose(held_out[0, :, 0], [4, 3.5, 1.5])
