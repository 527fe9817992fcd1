import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from plantrc.readout import ridge
from plantrc.readout.moments import Moments


def moments_of(values, bins=None, n_bins=1):
    n_rows = values.shape[1]
    return Moments.of_rows(
        list(values), np.arange(n_rows), np.zeros(n_rows, int) if bins is None else bins, n_bins
    )


def assert_describes(moments, values):
    assert moments.count == values.shape[1]
    # The origin is subtracted first, as the reference would lose digits to a large offset.
    shifted = values - moments.origin[:, None]
    centred = shifted - shifted.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(moments.offset, shifted.mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(moments.products_about(moments.bin_offsets), centred @ centred.T, atol=1e-9)
    np.testing.assert_array_equal([moments.minimum, moments.maximum], [values.min(1), values.max(1)])


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(0, 3)), min_size=2, max_size=9), st.integers(0, 9))
@example([(5 + block, block % 4) for block in range(51)], 9)  # too many to join at once
def test_any_union_of_blocks_has_the_moments_of_its_rows(sizes_and_keys, offset_exponent):
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(3, size)) + 10.0**offset_exponent for size, _ in sizes_and_keys]
    keys = np.array([key for _, key in sizes_and_keys])
    batch = Moments.stack([moments_of(block) for block in blocks])

    assert_describes(batch.total(), np.hstack(blocks))
    others, pooled = batch.all_but_each(), batch.pooled(keys)
    for index in range(len(blocks)):
        assert_describes(others[index], np.hstack(blocks[:index] + blocks[index + 1 :]))
    for index, key in enumerate(np.unique(keys)):
        assert_describes(pooled[index], np.hstack([blocks[i] for i in np.flatnonzero(keys == key)]))


def test_a_held_out_block_changes_neither_its_weights_nor_its_penalty():
    rng = np.random.default_rng(1)
    blocks = rng.normal(size=(14, 3, 20))
    blocks[:, 2] += 0.5 * blocks[:, 0]
    before = ridge.fit_without_each(Moments.stack([moments_of(block) for block in blocks]), 2).weights
    blocks[5] *= 1e12
    after = ridge.fit_without_each(Moments.stack([moments_of(block) for block in blocks]), 2).weights
    np.testing.assert_array_equal(after[5], before[5])
    assert not np.allclose(after[6], before[6])


def test_bins_act_as_unpenalised_indicator_columns():
    rng = np.random.default_rng(2)
    bins = rng.integers(0, 6, 400)
    values = rng.normal(size=(3, 400)) + bins
    values[2] += values[0]
    fit = ridge.fit(moments_of(values[:, :300], bins[:300], 6), 2, np.array([[50.0]]))

    scaled = StandardScaler().fit(values[:2, :300].T).transform(values[:2].T)
    # So large a column needs a weight too small for the penalty to notice.
    features = np.hstack([scaled, 1e6 * np.eye(6)[bins]])
    reference = Ridge(50, fit_intercept=False, solver="svd").fit(features[:300], values[2, :300])
    errors = reference.predict(features[300:]) - values[2, 300:]
    test = moments_of(values[:, 300:], bins[300:], 6)
    assert fit.squared_errors(test).item() == pytest.approx((errors**2).sum(), rel=1e-6)

    bin_errors = [-errors[bins[300:] == each].mean() for each in range(6)]
    assert fit.mean_errors(test)[0, :, 0] == pytest.approx(bin_errors, rel=1e-5)
