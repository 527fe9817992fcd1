import numpy as np
import pytest

from plantrc.readout.dual import RowRidge
from plantrc.readout.few_folds import FewFoldRidge
from plantrc.study import wide_fits

ALPHAS = np.array([1e-8, 10, 1e-2, 10, 1e6])


@pytest.mark.parametrize("noise", [1, 1e-2, 1e-3, 1e-7, 0])
def test_tridiagonal_forms_give_the_results_of_eigenvectors(noise):
    draws = np.random.default_rng(0)
    state = draws.normal(size=(60, 4)) @ draws.normal(size=(4, 150)) + draws.normal(7, noise, (60, 150))
    targets, groups = state[:, :5] + draws.normal(size=(60, 5)), draws.integers(2, 6, 60)
    ours, theirs = FewFoldRidge(state), RowRidge(state)
    assert (ours._whole is None) == (noise < 1e-2)
    held_out = [each.held_out(targets, groups, ALPHAS[1:]) for each in (ours, theirs)]
    np.testing.assert_allclose(*held_out, atol=1e-6, rtol=0)
    fitted = [each.fit(targets, ALPHAS).predict(state) for each in (ours, theirs)]
    np.testing.assert_allclose(*fitted, atol=1e-6, rtol=0)


@pytest.mark.parametrize("alpha", [None, 3.0])
def test_a_trial_is_the_same_with_either_solver(monkeypatch, alpha):
    draws = np.random.default_rng(1)
    state, day = draws.normal(size=(160, 120)), np.arange(160) // 20
    work = (state.T, state[:, :3] + draws.normal(size=(160, 3)), 1 - 2 * (day % 2), day, alpha)
    expected = wide_fits.run_row_trial(*work)
    monkeypatch.setattr(wide_fits, "_FEWEST_ROWS_BY_FOLD", 10)
    trial = wide_fits.run_row_trial(*work)
    np.testing.assert_array_equal(trial.alphas, expected.alphas)
    np.testing.assert_allclose(trial.weights, expected.weights, atol=1e-9)
