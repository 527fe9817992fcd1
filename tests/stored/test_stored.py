"""What users stored must open whole in every later release. Each `v*` folder was written by `store.py`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import plantrc
from plantrc.durations import MINUTE_MS
from stored.store import START, leave_alone, new_board

VERSIONS = sorted(Path(__file__).parent.glob("v*"))
TARGET = ["--target", "transpiration"]


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def stored(request, cli):
    """A copy in the working folder, since opening may migrate."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    return request.param


def assert_rows_are_as_expected(table, name):
    expected, found = pd.read_parquet(f"expected/{name}.parquet"), pd.read_parquet(table)
    assert len(found) == expected.index.max() + 1
    pd.testing.assert_frame_equal(found.loc[expected.index, expected.columns], expected, rtol=1e-6)


def test_a_run_opens_with_its_gap_note_and_imported_table(cli, stored):
    account = plantrc.account_for("run")
    assert (account.stored, account.missing) == (1143, {"power cut or reset": 9})

    samples, data = pd.read_parquet(stored / "run" / "samples"), plantrc.load_dataset("run")
    kept = samples[samples.seq > 24]  # the note excludes the first two hours
    clips = ["leaf_thickness_1", "leaf_thickness_2"]
    np.testing.assert_allclose(data.read(clips).T, kept[clips])
    weights_g = data.read(["pot_weight (g)"])[0]
    np.testing.assert_allclose(weights_g[:-3], 900 - kept.seq[:-3] / 4, rtol=1e-6)

    study = json.loads(cli("eval", "run", *TARGET, "--tasks", "targets", "--json").stdout)
    trained = json.loads(Path("models/linear.json").read_text("utf-8"))
    assert study["scores"][0]["nmse"] == pytest.approx(trained["targets"][0]["held_out"]["nmse"], rel=0.1)


def test_an_imported_table_opens_with_its_time_zone(stored):
    data = plantrc.load_dataset("table.parquet")
    np.testing.assert_allclose(data.read(["pot_weight (g)"])[0], np.arange(900, 612, -1))
    assert data.utc_offset_s == 3600 and data.time_us[0] == START.value // 1000


@pytest.mark.parametrize("readout", ["linear", "board", "best"])
def test_a_model_gives_the_same_estimates(cli, stored, readout):
    cli("predict", f"models/{readout}.json", "run", "-o", "estimates.parquet")
    assert_rows_are_as_expected("estimates.parquet", readout)


def test_a_rig_and_a_schedule_drive_a_new_board_as_they_did(cli, stored):
    cli("upload", "schedule.csv", "--port", "sim", "--start")
    cli("record", "again", "--port", "sim", "--duration", "2d 2h")  # into the repeat
    then, now = (pd.read_parquet(f"{run}/samples").set_index("seq") for run in (stored / "run", "again"))
    requested = ["requested_light", "requested_temperature", "requested_humidity"]
    then = then.loc[: now.index[-1]]
    assert len(then) == 50 * 12 - 9
    pd.testing.assert_frame_equal(now.loc[then.index, requested], then[requested])

    # By hand from rig.toml: the clip's calibration bends at 6,400 counts, and is compensated.
    counts, clip_c = now.raw_leaf_thickness_2, now.clip_temperature_2
    plain_um = np.interp(counts, [0, 6400, 32768], [0, 200, 1000])
    np.testing.assert_allclose(now.leaf_thickness_2, plain_um - 0.31 * (clip_c - 20), rtol=1e-6)


def test_a_board_gives_up_its_journal_and_goes_on_with_its_experiment(cli, stored):
    cli("record", "journal", "--port", "sim:board", "--duration", "4h")
    assert_rows_are_as_expected("journal/samples", "journal")
    spans_ms = pd.read_parquet("journal/samples").span_ms
    assert (spans_ms[:200] == 1000).all() and spans_ms[300] == 4000  # from the card, then averaged in flash

    cli("record", "journal", "--port", "sim:board", "--duration", "4h 10m")
    last = pd.read_parquet("journal/samples").iloc[-1]
    assert last.seq == 14_999 and last.estimate_transpiration > 0
    assert last.requested_temperature == pytest.approx(19, abs=0.01)
    cli("check", "journal")


def versions_in(folder):
    def stated(path, key="version"):
        return json.loads((folder / path).read_text("utf-8"))[key]

    board = folder / "board"
    return {
        "rig": plantrc.load_rig(folder / "rig.toml").version,
        "schedule": (folder / "run" / "schedule.csv").read_text("utf-8").splitlines()[0],
        "run": stated("run/manifest.json"),
        "model": stated("models/linear.json"),
        "table": json.loads(pq.read_schema(folder / "table.parquet").metadata[b"plantrc"])["version"],
        "journal": {re.match(r"journal\d+", path.name)[0] for path in board.glob("journal*-*")},
        "card": (board / "card.img").read_bytes().split()[2],
        "schedule table": (board / "schedule.bin").read_bytes()[:5],
        **{name: stated(f"board/{name}.json") for name in ("state", "safety", "readout", "world")},
    }


def test_the_newest_folder_has_the_versions_that_this_release_writes(cli):
    newest = VERSIONS[-1]
    Path("models").mkdir()
    cli("import", newest / "table.parquet", "-o", "table.parquet")
    cli("train", newest / "run", *TARGET, "-o", "models/linear.json")
    shutil.copy(newest / "rig.toml", ".")
    port = new_board("board", "1s")
    cli("deploy", "models/linear.json", "--port", port)
    cli("upload", newest / "schedule.csv", "--port", port, "--start")
    leave_alone("board", 2 * MINUTE_MS)
    cli("record", "run", "--port", port, "--duration", "10s")
    cli("init", ".", "--overwrite")
    assert versions_in(Path()) == versions_in(newest)
