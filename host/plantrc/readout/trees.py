"""Ensembles of regression trees as plain arrays, which can be stored and applied without their library."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plantrc.dataset.table import BoolArray, FloatArray
from plantrc.readout.documents import StoredFloat32, StoredInt32, StoredUint8

LEAF = -1
# So many walks down a tree are taken together; more would no longer fit in the processor's cache.
_WALKS_AT_ONCE = 2**15
_STEPS_BETWEEN_PRUNINGS = 4
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Forest:
    """prediction = offset + scale * (the sum over the trees of the value of the leaf that a row reaches).

    The nodes of all trees lie in one set of arrays of shape (n_nodes,); `roots` is (n_trees,). At a leaf,
    `feature` is LEAF and `number` is the value. Elsewhere a row goes to node `left` if its feature, as
    float32, is at most `number`, or is NaN and `missing_left` is 1; if not, it goes to node `left + 1`.
    """

    n_features: int
    offset: float
    scale: float
    roots: StoredInt32
    feature: StoredInt32
    number: StoredFloat32
    left: StoredInt32
    missing_left: StoredUint8

    def __post_init__(self) -> None:
        n_nodes = self.feature.size
        if any(
            each.shape != (n_nodes,) for each in (self.feature, self.number, self.left, self.missing_left)
        ):
            raise ValueError("the arrays of its nodes differ in shape")
        if self.roots.ndim != 1 or not self.roots.size or not _within(self.roots, 0, n_nodes):
            raise ValueError("its trees do not start at its nodes")
        if self.n_features < 1 or not _within(self.feature, LEAF, self.n_features):
            raise ValueError("a tree reads a feature that there is not")
        splits = np.flatnonzero(self.feature != LEAF)
        # Children that come after their parents cannot form a loop.
        if not _within(self.left[splits], splits + 1, n_nodes - 1):
            raise ValueError("a node does not lead to later nodes")

    @classmethod
    def from_sklearn(cls, estimators: Sequence[Any]) -> "Forest":
        """The mean of fitted regression trees with one output."""
        trees = [
            _Tree(
                tree.feature,
                np.where(tree.children_left < 0, tree.value[:, 0, 0], _round_down(tree.threshold)),
                tree.children_left,
                tree.children_right,
                tree.missing_go_to_left,
            )
            for tree in (estimator.tree_ for estimator in estimators)
        ]
        return _join(trees, estimators[0].tree_.n_features, 0.0, 1 / len(trees))

    @classmethod
    def from_xgboost(cls, booster: Any) -> "Forest":
        """From a Booster (`XGBRegressor.get_booster()`) with one output, numeric features and no link."""
        learner = json.loads(booster.save_raw("json"))["learner"]
        trees = []
        for tree in learner["gradient_booster"]["model"]["trees"]:
            left, number = np.array(tree["left_children"]), np.array(tree["split_conditions"], np.float32)
            # XGBoost goes left below the threshold, not at it.
            number = np.where(left < 0, number, np.nextafter(number, np.float32(-np.inf)))
            feature, right, missing = (
                tree[key] for key in ("split_indices", "right_children", "default_left")
            )
            trees.append(_Tree(np.array(feature), number, left, np.array(right), np.array(missing)))
        settings = learner["learner_model_param"]
        return _join(trees, int(settings["num_feature"]), float(settings["base_score"].strip("[]")), 1.0)

    def scaled(self, factor: float, shift: float = 0.0) -> "Forest":
        """Predicts `shift + factor *` what this does. Leaves are float32, so fit a standardised target."""
        return replace(self, offset=shift + factor * self.offset, scale=factor * self.scale)

    @cached_property
    def _steps(self) -> tuple[BoolArray, NDArray[np.intp], NDArray[np.float32], NDArray[np.intp]]:
        """For each node: whether it is a leaf, and its feature, threshold and left child.

        A leaf leads to itself, so walks that have ended need not be taken out at every step.
        """
        is_leaf = self.feature == LEAF
        feature = np.maximum(self.feature, 0).astype(np.intp)
        threshold = np.where(is_leaf, np.float32(np.inf), self.number)
        return is_leaf, feature, threshold, np.where(is_leaf, np.arange(len(is_leaf)), self.left)

    def predict(self, features: ArrayLike) -> FloatArray:
        """Shape (n_rows, n_features) gives (n_rows,)."""
        rows = np.clip(features, -_LARGEST_FLOAT32, _LARGEST_FLOAT32).astype(np.float32, order="C")
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise ValueError(f"the trees take {self.n_features} features, not an array of shape {rows.shape}")
        is_leaf, feature, threshold, left = self._steps
        missing_right = (self.missing_left == 0) & ~is_leaf if np.isnan(rows).any() else None

        sums = np.empty(len(rows))
        n_at_once = max(1, _WALKS_AT_ONCE // len(self.roots))
        for start in range(0, len(rows), n_at_once):
            batch = rows[start : start + n_at_once]
            cells = batch.ravel()
            reached = np.repeat(self.roots.astype(np.intp), len(batch))
            walks = np.flatnonzero(~is_leaf[reached])
            while len(walks):
                node, row_start = reached[walks], walks % len(batch) * self.n_features
                for _ in range(_STEPS_BETWEEN_PRUNINGS):
                    value = cells.take(row_start + feature.take(node))
                    goes_right = value > threshold.take(node)
                    if missing_right is not None:
                        goes_right |= np.isnan(value) & missing_right.take(node)
                    node = left.take(node) + goes_right
                reached[walks] = node
                walks = walks[~is_leaf.take(node)]
            leaves = self.number.take(reached).reshape(len(self.roots), -1)
            # Not `sum`, whose order of adding, and so its rounding, depends on the number of rows.
            sums[start : start + len(batch)] = np.cumsum(leaves, axis=0, dtype=np.float64)[-1]
        return self.offset + self.scale * sums


@dataclass(frozen=True)
class _Tree:
    """One tree as its library has it: node 0 is the root, and a leaf's children are negative."""

    feature: NDArray[Any]
    number: NDArray[Any]
    left: NDArray[Any]
    right: NDArray[Any]
    missing_left: NDArray[Any]


def _join(trees: Sequence[_Tree], n_features: int, offset: float, scale: float) -> Forest:
    roots, parts, n_nodes = [], [], 0
    for tree in trees:
        # Listing the children of each split in turn puts siblings side by side, after their parent.
        splits = np.flatnonzero(tree.left >= 0)
        order = np.concatenate([[0], np.column_stack([tree.left[splits], tree.right[splits]]).ravel()])
        left = np.zeros(len(tree.left), int)
        left[splits] = n_nodes + 1 + 2 * np.arange(len(splits))
        feature = np.where(tree.left < 0, LEAF, tree.feature)
        parts.append([each[order] for each in (feature, tree.number, left, tree.missing_left)])
        roots.append(n_nodes)
        n_nodes += len(order)
    feature, number, left, missing_left = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Forest(
        int(n_features),
        offset,
        scale,
        np.array(roots, np.int32),
        feature.astype(np.int32),
        number.astype(np.float32),
        left.astype(np.int32),
        missing_left.astype(np.uint8),
    )


def _round_down(thresholds: FloatArray) -> NDArray[np.float32]:
    """The largest float32 that is not above each, which splits float32 features in the same place."""
    nearest = np.minimum(thresholds, _LARGEST_FLOAT32).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _within(values: NDArray[Any], low: ArrayLike, stop: int) -> bool:
    return bool(((values >= low) & (values < stop)).all())
