"""Photographs per second through DINOv2-small, beside a plain transformers loop at the same input size.

Needs the traits extra. Loading the model is left out on both sides.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from made_photos import make_photos
from PIL import Image, ImageOps
from timing import print_table
from transformers import AutoModel

from plantrc.traits.backbones import DEFAULT_BACKBONE
from plantrc.traits.extraction import extract
from plantrc.traits.features import photo_features
from plantrc.traits.networks import Network

# What is saved, and what the network takes of it.
SIZES_PX = {"512 × 256": ((512, 256), (448, 224)), "phone, 4032 × 3024": ((4032, 3024), (364, 280))}
BATCH = 8
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)


def plain_loop(model: Callable[..., object], input_px: tuple[int, int], paths: Sequence[Path]) -> None:
    for start in range(0, len(paths), BATCH):
        images = [
            ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths[start : start + BATCH]
        ]
        pixels = np.array([image.resize(input_px, Image.Resampling.BICUBIC) for image in images], np.float32)
        with torch.inference_mode():
            model(pixel_values=torch.from_numpy((pixels / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2))


def ours(network: Network, paths: Sequence[Path]) -> None:
    list(extract(network, {str(path): path for path in paths}, {}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, default=24)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter

    def rate(run: Callable[[Sequence[Path]], object], paths: Sequence[Path]) -> float:
        run(paths[:2])
        start_s = clock()
        run(paths)
        return len(paths) / (clock() - start_s)

    model = AutoModel.from_pretrained(DEFAULT_BACKBONE, use_safetensors=True).eval()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PLANTRC_CACHE"] = folder
        for name, (size_px, input_px) in SIZES_PX.items():
            paths = make_photos(Path(folder), size_px, arguments.photographs)
            network = Network(photo_features(paths).backbones[0])
            assert network.tiles(paths[0]).size == 3 * input_px[0] * input_px[1]
            theirs, own = (
                rate(partial(plain_loop, model, input_px), paths),
                rate(partial(ours, network), paths),
            )
            cached = rate(photo_features, paths)
            rows.append([name, f"{theirs:.1f}", f"{own:.1f}", f"{own / theirs:.2f}", f"{cached:,.0f}"])
    print_table(["Photographs", "transformers", "plantrc", "Ratio", "From the cache"], rows)


if __name__ == "__main__":
    main()
