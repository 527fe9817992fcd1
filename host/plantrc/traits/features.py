"""What the heads see of photographs. Those in the cache need neither torch nor decoding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import IntArray
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.traits.backbones import (
    DEFAULT_BACKBONE,
    DEFAULT_PATCHES,
    Backbone,
    LocalBackbone,
    Precision,
    find_backbone,
)
from plantrc.traits.cache import FeatureCache, open_cache
from plantrc.traits.description import unpack
from plantrc.traits.extra import require_networks
from plantrc.traits.table import refuse_broken

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Features:
    """Arrays have the photographs on their first axis."""

    backbones: tuple[LocalBackbone, ...]
    statistics: tuple[NDArray[np.float32], ...]  # for each backbone, (n_photos, n_layers, 3, n_channels)
    colours: NDArray[np.float32]
    digests: tuple[str, ...]
    n_computed: int = 0
    skipped: dict[int, str] = field(default_factory=dict)  # by row, what is wrong; their features are NaN

    @property
    def readable_rows(self) -> IntArray:
        return np.delete(np.arange(len(self.digests)), list(self.skipped))

    @property
    def notices(self) -> list[str]:
        return [f"Skipped: {problem}" for problem in self.skipped.values()]


def photo_features(
    paths: Sequence[Path],
    backbones: Sequence[str] = (DEFAULT_BACKBONE,),
    *,
    precision: Precision | None = None,
    patches: int = DEFAULT_PATCHES,
    skip_broken: bool = False,
    on_progress: Progress | None = None,
) -> Features:
    require_networks()
    with open_cache() as cache:
        found = tuple(find_backbone(name, precision, patches, cache) for name in backbones)
        return _features(paths, found, cache, skip_broken, on_progress)


def features_as_trained(
    paths: Sequence[Path], backbones: Sequence[Backbone], skip_broken: bool, on_progress: Progress | None
) -> Features:
    """Heads mean nothing on other weights, so each backbone must be the very one."""
    with open_cache() as cache:
        found = tuple(find_backbone(each.name, each.precision, each.patches, cache) for each in backbones)
        for wanted, local in zip(backbones, found, strict=True):
            if local.backbone.sha256 != wanted.sha256:
                raise PlantrcError(
                    f"{wanted.name} does not have the weights that the model was trained on; "
                    "give their folder with --backbone, or train again"
                )
        return _features(paths, found, cache, skip_broken, on_progress)


def _features(
    paths: Sequence[Path],
    backbones: tuple[LocalBackbone, ...],
    cache: FeatureCache,
    skip_broken: bool,
    on_progress: Progress | None,
) -> Features:
    present = [path for path in paths if path.is_file()]
    of_path = dict(zip(present, cache.digests(present), strict=True))
    digests = [of_path.get(path, str(path)) for path in paths]
    photos = {digest: path for path, digest in of_path.items()}
    problems: dict[str, str] = {}
    described, computed = [], set()
    for local in backbones:
        known, fresh = _described(photos, local, cache, problems, on_progress)
        computed |= fresh
        # Copies of a broken file, such as empty ones, share a digest, and each must be named.
        skipped = {
            row: problems[digest].replace(str(photos[digest]), str(path))
            if digest in problems
            else f"there is no file {path}"
            for row, (path, digest) in enumerate(zip(paths, digests, strict=True))
            if digest not in known
        }
        if not known:
            refuse_if_any(list(skipped.values()))
        if not skip_broken:
            refuse_broken(list(skipped.values()))
        unknown = np.full_like(next(iter(known.values())), np.nan)
        described.append(unpack(np.array([known.get(digest, unknown) for digest in digests])))
    colours, statistics = zip(*described, strict=True)
    return Features(backbones, statistics, colours[0], tuple(digests), len(computed), skipped)


def _described(
    photos: dict[str, Path],
    local: LocalBackbone,
    cache: FeatureCache,
    problems: dict[str, str],
    on_progress: Progress | None,
) -> tuple[dict[str, NDArray[np.float32]], set[str]]:
    backbone = local.backbone
    recipe = f"{backbone.sha256} {backbone.precision} {backbone.patches}"
    known = {digest: numbers for digest in photos if (numbers := cache.get(recipe, digest)) is not None}
    missing = {digest: path for digest, path in photos.items() if digest not in known}
    if missing:
        from plantrc.traits.extraction import extract
        from plantrc.traits.networks import Network

        for described in extract(Network(local), missing, problems):
            cache.put(recipe, described)
            known |= described
            if on_progress:
                on_progress(len(known) + len(problems), len(photos))
    return known, missing.keys() & known.keys()
