"""Stores a small sample of each format, as this release writes it: `python tests/stored/store.py v2`.

Run it when a format gets a new version. Earlier folders are never made again: they stand for users' files.
`expected/` holds some of the rows that this release read from them, the last among those.
"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

import plantrc
from plantrc.durations import DAY_MS, MINUTE_MS
from plantrc.sim.folder import FolderStorage
from plantrc_protocol.messages import JOURNAL_HEADROOM_BYTES

HERE = Path(__file__).resolve().parent
START = pd.Timestamp("2026-03-02T00:00+01:00")
READOUTS = ("linear", "board", "best")


def new_board(folder, period):
    """With the newest stored rig and schedule, which a new version of either has to bring up to date."""
    rig_text = Path("rig.toml").read_text("utf-8").replace('"5m"', f'"{period}"')
    plantrc.VirtualBoard(folder, rig_text=rig_text, utc_ms=START.value // 10**6).cut_power()
    return f"sim:{folder}"


def leave_alone(folder, duration_ms, *, card=True, outage_ms=0):
    with plantrc.VirtualBoard(folder, card=card) as board:
        board.run_for(duration_ms)
        if not outage_ms:
            board.board.shut_down()
        board.save_world(ahead_ms=outage_ms)


def keep_some(table, name):
    rows = pd.read_parquet(table)
    rows.iloc[:: -len(rows) // 100].to_parquet(f"expected/{name}.parquet", index=True)


def store_run():
    """Four days with a power cut, a note that excludes rows, and another instrument's table."""
    port = new_board("first", "5m")
    plantrc.upload("schedule.csv", port, start=True)
    leave_alone("first", DAY_MS, outage_ms=40 * MINUTE_MS)
    plantrc.record("run", port, plant="Elsanta, 6 weeks")
    plantrc.add_note("run", "Clips settling", exclude=("start", "2h"))
    times = pd.date_range(START, periods=4 * 72, freq="20min")
    pd.DataFrame({"time": times, "pot_weight (g)": np.linspace(900, 613, len(times))}).to_csv(
        "scale.csv", index=False
    )
    plantrc.import_into_run("scale.csv", "run")
    plantrc.import_files(["scale.csv"], "table.parquet")


def store_models():
    Path("models").mkdir()
    for readout in READOUTS:
        model = plantrc.train("run", targets=["transpiration"], readout=readout).model
        plantrc.save_model(model, f"models/{readout}.json")
        plantrc.predict(model, "run").write_parquet(f"{readout}.parquet")
        keep_some(f"{readout}.parquet", readout)


def store_board():
    """Cut off mid-experiment with nothing recorded: a readout, rows on the card, and averages in flash."""
    port = new_board("board", "1s")
    plantrc.deploy("models/board.json", port)
    plantrc.upload("schedule.csv", port, start=True)
    with patch.object(FolderStorage, "capacity_bytes", JOURNAL_HEADROOM_BYTES + 112 * 1024):
        leave_alone("board", 4 * MINUTE_MS)
        leave_alone("board", 236 * MINUTE_MS, card=False, outage_ms=5 * MINUTE_MS)
    shutil.copytree("board", "emptied")
    plantrc.record("journal", "sim:emptied", duration="4h")
    keep_some("journal/samples", "journal")


def main(version):
    newest = max(HERE.glob("v*/rig.toml")).parent
    with TemporaryDirectory() as scratch, chdir(scratch):
        Path("expected").mkdir()
        for name in ("rig.toml", "schedule.csv"):
            shutil.copy(newest / name, name)
        store_run()
        store_models()
        store_board()
        for name in ("run", "models", "board", "expected"):
            shutil.copytree(name, HERE / version / name, ignore=shutil.ignore_patterns("*.lock"))
        for name in ("rig.toml", "schedule.csv", "table.parquet"):
            shutil.copy(name, HERE / version)


if __name__ == "__main__":
    main(sys.argv[1])
