"""Fills a folder with what the commands read: `made_inputs.py FOLDER DAYS CHANNELS ENVIRONMENTS LINES`.

FOLDER/run has been recorded from the stand-in. Its noise becomes the readings of a made-up plant.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from made_wide import make_data, write_table
from scipy.signal import lfilter

import plantrc
from plantrc.dataset.table import FloatArray
from plantrc.recording.rewriting import rewrite_samples

SEED = 61803
KNOT_S = 300


def made_plant(days: int) -> dict[str, FloatArray]:
    """Each channel every five minutes."""
    draws, hours = np.random.default_rng(SEED), np.arange(days * 86_400 // KNOT_S + 1) * KNOT_S / 3600

    def lagged(values: FloatArray, memory_s: float) -> FloatArray:
        kept = np.exp(-KNOT_S / memory_s)
        return np.asarray(values[0] + lfilter([1 - kept], [1, -kept], values - values[0]))

    def held(low: float, high: float) -> FloatArray:
        return np.repeat(draws.uniform(low, high, len(hours)), 5)[: len(hours)]

    par = held(30, 480) * (abs(hours % 24 - 14) < 8)
    air_c, humidity = lagged(held(12, 32), 900), lagged(held(35, 75), 600)
    opening = lagged(par / (par + 200), 1200)
    transpiration = 0.2 + 6 * opening * np.exp((air_c - 22) / 16) * (1 - humidity / 100)
    plant = {"par": par, "air_temperature": air_c, "humidity": humidity, "transpiration": transpiration}
    plant["photosynthesis"] = 20 * opening * par / (par + 300) - 1
    for clip in range(1, 9):
        clip_c = plant[f"clip_temperature_{clip}"] = lagged(air_c, draws.uniform(200, 600))
        loss = draws.uniform(1, 3) * lagged(transpiration, draws.uniform(300, 5000))
        drift = np.cumsum(draws.normal(0, 0.01, len(hours)))
        plant[f"leaf_thickness_{clip}"] = draws.uniform(180, 260) - loss + 0.05 * clip_c + drift
    return plant


def plant_into(run: Path, days: int) -> list[str]:
    plant, draws = made_plant(days), np.random.default_rng(SEED)
    channels = plantrc.load_rig(run / "rig.toml").channels

    def transform(part: pa.Table) -> pa.Table:
        knots = part["board_time_ms"].to_numpy() / (1000 * KNOT_S)
        for name, course in plant.items():
            values = np.interp(knots, np.arange(len(course)), course) + draws.normal(0, 0.04, len(knots))
            (count_0, value_0), (count_1, value_1) = channels[name].calibration
            per_count = (value_1 - value_0) / (count_1 - count_0)
            counts = np.round(count_0 + (values - value_0) / per_count)
            for column, cells in ((f"raw_{name}", counts), (name, value_0 + (counts - count_0) * per_count)):
                part = part.set_column(part.column_names.index(column), column, pa.array(cells))
        return part

    rewrite_samples(run, transform)
    return list(plant)


def write_csv(run: Path, names: list[str], path: Path) -> None:
    table = pq.read_table(run / "samples", columns=["time", *names])
    columns = {name: table[name].to_numpy().astype(float).round(3) for name in names}
    times = table["time"].cast(pa.timestamp("s"), safe=False)
    pyarrow.csv.write_csv(pa.table({"time": times, **columns}), path)


if __name__ == "__main__":
    folder, (days, n_channels, n_environments, n_lines) = Path(sys.argv[1]), map(int, sys.argv[2:])
    write_csv(folder / "run", plant_into(folder / "run", days), folder / "table.csv")
    plantrc.simulate_trial(n_environments, n_lines, holes=0.05, seed=SEED).write(folder)
    write_table(folder / "wide.parquet", *make_data(n_channels, SEED))
    recalibrated = (folder / "run" / "rig.toml").read_text("utf-8").replace("[32768, 1024]", "[32768, 1000]")
    (folder / "rig.toml").write_text(recalibrated, "utf-8")
