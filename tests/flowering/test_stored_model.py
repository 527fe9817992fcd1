"""`expected.csv` is what the release that stored the model predicted, for made-up weather with holes."""

from pathlib import Path

import pandas as pd
import pytest

from plantrc import predict_flowering, read_flowering_tables

FOLDERS = sorted(Path(__file__).parents[1].glob("stored/v*/flowering"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_a_stored_model_gives_the_same_dates(folder, tmp_path):
    tables = {name: folder / f"{name}.csv" for name in ("weather", "environments", "markers")}
    lines = ["L1", "L13", "L14", ""]  # tested, marked in training, marked since, and average
    forecast = predict_flowering(folder / "model.json", read_flowering_tables(**tables), genotypes=lines)
    forecast.write(tmp_path / "dates.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "dates.csv"), pd.read_csv(folder / "expected.csv"))
