"""The boards, runs and files that the pages take for granted, as small as will do."""

from pathlib import Path

import numpy as np
import pandas as pd

import plantrc
from importers.logs import li6400_log
from plantrc.demonstration import simulate_run
from plantrc.rig.loading import reference_rig_text
from study.records import DAY_S, linear_table, slow_noise, times_s

# A simulated day costs a tenth of what it does at 1 s.
SLOW_PERIOD = "10m"
PAPER_TRANSPIRATION = "li6400xt_transpiration_rate_mmol/m2/s"
PAPER_PAR = "li6400xt_PAR_outside_chamber_umol/m2/s"


def schedule(duration, seed=1):
    return plantrc.random_schedule(plantrc.load_rig(), duration=duration, seed=seed)


def simulate(run, *, seed=1, control=False, duration="36h"):
    simulate_run(run, schedule(duration, seed), control=control, seed=seed, sample_period=SLOW_PERIOD)
    return run


def slow_board(folder=".plantrc-sim", **options):
    """A virtual board that samples seldom. Gives its port."""
    plantrc.VirtualBoard(folder, rig_text=reference_rig_text(SLOW_PERIOD), **options).cut_power()
    return f"sim:{folder}"


def table(seed=0):
    """8 days of clips and sap flow probes, and the targets that follow them, under every page's names."""
    time_s, made = linear_table(seed, step_s=1800)
    columns = {"clip_1": made["s0"], "clip_2": made["s1"], "sap_flow_1": made["s2"], "sap_flow_2": made["s3"]}
    columns |= {"transpiration": made["y0"], "flow": made["y1"], "air_temperature": 20 + made["light"] / 60}
    return pd.DataFrame(
        {
            "time": pd.to_datetime(time_s, unit="s"),
            **columns,
            "par": made["light"],
            "light": made["light"] / 3,
        }
    )


def wide_table(n_channels):
    frame, rng = table()[["time", "par", "transpiration"]], np.random.default_rng(0)
    pixels = rng.normal(np.outer(frame.transpiration, rng.normal(size=n_channels)))
    return frame.join(pd.DataFrame(pixels).add_prefix("pixel"))


def write_li6400_log(path, run, zone, late_s):
    """What an LI-6400 whose clock is late would have logged beside a run."""
    samples = pd.read_parquet(Path(run, "samples"))
    start = samples.time[0].tz_convert(zone) - pd.Timedelta(seconds=late_s)
    step_s = round(samples.time.diff().median().total_seconds())
    Path(path).write_text(li6400_log(start, samples.photosynthesis, samples.par, step_s), "utf-8")


def papers_table(seed, has_plant):
    """The layout of the published tables, with a row every 5 minutes."""
    rng, time_s = np.random.default_rng(seed), times_s(8, 300)
    from_night_h = np.abs((time_s / 3600 - 2 + 12) % 24 - 12)
    par = (from_night_h > 4) * np.repeat(rng.uniform(50, 400, len(time_s) // 4), 4)
    hidden, air, humidity, *drifts = slow_noise(rng, 11, len(time_s), 12)
    flow = par / 200 + hidden
    table = {"time": pd.to_datetime(time_s, unit="s"), "light_sensor_lux": 70 * par}
    for clip, drift in enumerate(drifts, 1):
        table[f"leaf_thickness_{clip}_um"] = 200 + drift - has_plant * flow
        table[f"leaf_thickness_{clip}_nc_au"] = table[f"leaf_temp_{clip}_nc_au"] = 1000 * drift
    table |= {"air_temperature_C": 22 + air, "relative_humidity_percent": 55 + humidity, PAPER_PAR: par}
    table |= {PAPER_TRANSPIRATION: flow, "li6400xt_photosynthetic_rate_umol/m2/s": np.sqrt(par) + hidden}
    day = np.maximum(time_s - time_s[0] - 7200, 0) // DAY_S
    table["train_val_test_split"] = np.array([1, -1, 2, -1, 3, -1, 4, 5])[day]
    return pd.DataFrame(table | {f"di_{hours}": from_night_h <= hours for hours in (2, 4, 6, 9)})
