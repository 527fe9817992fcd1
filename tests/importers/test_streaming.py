"""A long CSV file is imported in pieces, and must come to what reading it whole gives."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from plantrc.errors import PlantrcError
from plantrc.importers import csv_body, importing, streaming, text_file
from plantrc.importers.importing import import_files
from plantrc.importers.loading import load_dataset

FRAME = pd.DataFrame({"time": pd.date_range("2024-03-30 20:00", periods=1200, freq="30s", unit="us")})
FRAME[["a", "b"]] = np.random.default_rng(0).normal(size=(1200, 2)).round(3)
FRAME.loc[::7, "b"] = np.nan
LINES = FRAME.to_csv(index=False).splitlines(keepends=True)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_CHARS", 4_000)
    monkeypatch.setattr(csv_body, "TYPED_FROM_BYTES", 0)
    monkeypatch.setattr(streaming, "STREAMED_FROM_BYTES", 0)
    monkeypatch.setattr(streaming, "BATCH_ROWS", 300)


def with_line(number, text):
    return "".join([*LINES[: number - 1], text, *LINES[number - 1 :]])


IN_SUMMER_TIME = FRAME.assign(time=FRAME["time"].dt.tz_localize("UTC").dt.tz_convert("Europe/Brussels"))
CASES = {
    "plain": ("".join(LINES), {"state": "a", "missing": "0.126"}, True),
    "index and text": (FRAME.assign(note="x").to_csv(), {}, True),
    "european": (FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S"), {}, True),
    "named zone": (IN_SUMMER_TIME.to_csv(index=False), {"tz": "Europe/Brussels"}, True),
    "untidy": (with_line(900, f"# note\n,1,2\n{LINES[898].rpartition(',')[0]}\n")[:-12], {}, True),
    "changing offset": (IN_SUMMER_TIME.to_csv(index=False), {}, False),
    "step back": (with_line(1100, LINES[5]), {}, False),
    "grouped digits": ("".join(LINES) + '2024-04-01 00:00:00,"1,234.5",2\n', {}, False),
}


@pytest.mark.parametrize(("text", "options", "streams"), CASES.values(), ids=CASES)
def test_pieces_give_what_the_whole_does(save, tmp_path, monkeypatch, text, options, streams):
    path, loads = save(text), []
    monkeypatch.setattr(
        importing, "load_dataset", lambda *args, **given: loads.append(1) or load_dataset(*args, **given)
    )
    pieces = import_files(path, tmp_path / "pieces.parquet", **options)
    assert (not loads) == streams
    monkeypatch.setattr(streaming, "STREAMED_FROM_BYTES", np.inf)
    whole = import_files(path, tmp_path / "whole.parquet", **options)
    assert pieces.to_json() | {"written": 0} == whole.to_json() | {"written": 0}
    assert_array_equal(pieces.data.read(["a", "b"]), whole.data.read(["a", "b"]))
    first, second = (pq.ParquetFile(each.written[0]) for each in (pieces, whole))
    assert first.read().equals(second.read())
    assert first.metadata.metadata == second.metadata.metadata


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_line(1100, "2024-03-31 05:09:00,1,ERR\n"), "line 1100, column 'b': 'ERR'"),
        # Each piece has dates that can be read in one order, but not in the same one.
        (
            FRAME[:600].to_csv(index=False, date_format="%d/%m/%Y %H:%M:%S")
            + FRAME[600:].to_csv(index=False, header=False, date_format="%m/%d/%Y %H:%M:%S"),
            "line 602, .* not in the order above it",
        ),
    ],
    ids=["word", "date order"],
)
def test_a_late_fault_leaves_the_old_output(save, tmp_path, text, message):
    path, output = save(text), save("old", "out.parquet")
    with pytest.raises(PlantrcError, match=message):
        import_files(path, output, overwrite=True)
    assert (set(tmp_path.iterdir()), output.read_text()) == ({path, output}, "old")
