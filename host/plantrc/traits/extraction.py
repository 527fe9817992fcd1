"""Taking photographs through a backbone, on all cores."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from plantrc.errors import PlantrcError
from plantrc.traits.description import Numbers, pack
from plantrc.traits.networks import Network

Described = dict[str, Numbers]

_GPU_BATCH = 16
_MOST_GPU_FEEDERS = 8


def extract(network: Network, photos: Mapping[str, Path], problems: dict[str, str]) -> Iterator[Described]:
    """The photographs' descriptions by key, a few at a time.

    What is wrong with a broken file goes into `problems`, so that one pass finds them all.
    """

    def describe(keys: list[str]) -> Described:
        tiles = {}
        for key in keys:
            try:
                tiles[key] = network.tiles(photos[key])
            except PlantrcError as error:
                problems[key] = str(error)
        if not tiles:
            return {}
        with torch.inference_mode():
            statistics = network.statistics(list(tiles.values())).cpu().numpy()
        return {key: pack(tiles[key], numbers) for key, numbers in zip(tiles, statistics, strict=True)}

    keys, n_threads = list(photos), torch.get_num_threads()
    step, n_workers = (
        (1, n_threads) if network.device == "cpu" else (_GPU_BATCH, min(n_threads, _MOST_GPU_FEEDERS))
    )
    # Once glibc has freed so large a block, it keeps smaller ones for reuse instead of mapping each anew.
    np.empty(30 * 2**20, np.uint8)
    # A photograph to a core: these products are too small to share well, and decoding cannot be shared.
    pool = ThreadPoolExecutor(n_workers, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield from pool.map(describe, [keys[start : start + step] for start in range(0, len(keys), step)])
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(n_threads)
