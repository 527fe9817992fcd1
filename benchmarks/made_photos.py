"""Photographs of noise, as content does not change a network's work: `made_photos.py FOLDER COUNT`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image


def make_photos(folder: Path, size_px: tuple[int, int], count: int) -> list[Path]:
    random, paths = np.random.default_rng(0), [folder / f"{size_px[0]}-{n}.jpg" for n in range(count)]
    for path in paths:
        coarse = random.integers(0, 256, (size_px[1] // 8, size_px[0] // 8, 3), dtype=np.uint8)
        Image.fromarray(coarse).resize(size_px, Image.Resampling.BILINEAR).save(path, quality=90)
    return paths


if __name__ == "__main__":
    photos, draws = make_photos(Path(sys.argv[1]), (640, 480), int(sys.argv[2])), np.random.default_rng(2027)
    ranges = {"area": (5, 50), "latitude": (-55, 70), "longitude": (-180, 180)}
    labels = {name: draws.uniform(*ends, len(photos)) for name, ends in ranges.items()}
    pd.DataFrame({"image": [photo.name for photo in photos], **labels}).to_csv(
        Path(sys.argv[1], "labels.csv"), index=False
    )
