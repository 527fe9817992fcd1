from itertools import pairwise, permutations

import numpy as np
import pytest
from scipy.stats import kstest

import plantrc
from plantrc.errors import PlantrcError
from plantrc.rig.loading import load_rig, parse_rig, reference_rig_text
from plantrc.schedule.compiling import compile_schedule, open_table
from plantrc.schedule.generators import random_schedule, repeat_schedule, uniform_schedule
from plantrc.schedule.shapes import diurnal_schedule, impulse_schedule, multisine_schedule
from plantrc.schedule.summary import summarise_schedule
from support import DAY, MINUTE

RIG = load_rig()


def by_minute(schedule, rig=RIG):
    """Lamps, °C and %, each with shape (days, 1440)."""
    table = open_table(compile_schedule(schedule, rig))
    codes = np.array([table.setpoints_at(ms)[0] for ms in range(0, table.end_ms, MINUTE)])
    return (codes * [1, 50 / 4095, 100 / 4095]).T.reshape(3, -1, 1440)


def test_the_default_is_8_days_with_dark_nights_that_are_cooler():
    schedule = random_schedule(RIG)
    lamps, temperature, _ = by_minute(schedule)
    day = slice(6 * 60, 22 * 60)
    assert schedule.rows[-1].time_ms == 8 * DAY
    assert lamps.sum() == lamps[:, day].sum() and (lamps[:, day].min(), lamps.max()) == (0, 32)
    assert temperature[:, day].mean() == pytest.approx(23, abs=1)
    assert np.delete(temperature, day, axis=1).mean() == pytest.approx(17, abs=1)


def test_a_light_period_across_midnight():
    rig = parse_rig(reference_rig_text().replace("06:00", "20:00").replace("22:00", "08:00"), "rig")
    lamps = by_minute(random_schedule(rig, duration="2d", day={"light": (5, 9)}), rig)[0]
    assert (lamps[:, 8 * 60 : 20 * 60] == 0).all()
    assert set(np.delete(lamps, slice(8 * 60, 20 * 60), axis=1).flat) == {5, 6, 7, 8, 9}


def test_holds_keep_to_their_lengths():
    rows = random_schedule(RIG, duration="6h", hold=("90s", "150s")).rows
    times_s = [row.time_ms // 1000 for row in rows if "humidity" in row.values]
    holds_s = [later - earlier for earlier, later in pairwise(times_s)]
    assert min(holds_s) == 90 and np.percentile(holds_s, 95) == 150


def test_a_seed_fixes_the_schedule_and_unvaried_outputs_hold():
    assert random_schedule(RIG, seed=4) == random_schedule(RIG, seed=4) != random_schedule(RIG, seed=5)
    lamps, temperature, humidity = by_minute(random_schedule(RIG, duration="1d", vary=["temp*"]))
    assert set(lamps.flat) == {0, 20} and set(humidity.round().flat) == {60, 65}
    assert len(set(temperature.flat)) > 30


def strongest_correlation(signals):
    """The slow way: Pearson's r at every lag up to 6 h, less the mean at each minute of the day."""
    residuals = [(signal - signal.mean(axis=0)).ravel() for signal in signals]
    return max(
        abs(np.corrcoef(first[lag:], second[: len(second) - lag])[0, 1])
        for first, second in permutations(residuals, 2)
        for lag in range(0, 361, 3)
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_no_output_foretells_another_though_independent_draws_would(seed):
    assert strongest_correlation(by_minute(random_schedule(RIG, seed=seed))) < 0.07
    assert strongest_correlation(by_minute(uniform_schedule(RIG, seed=seed, step="30m"))) > 0.1


def test_ranges_that_reach_past_the_vpd_cap_are_raised_to_it():
    wide = {"temperature": (11, 33), "humidity": (31, 75)}
    signals = by_minute(random_schedule(RIG, day=wide, night=wide))
    vpd = 0.6108 * np.exp(17.27 * signals[1] / (signals[1] + 237.3)) * (1 - signals[2] / 100)
    assert 2.45 < vpd.max() < 2.505 and signals[1].max() > 32.5 and signals[2].min() < 32
    assert strongest_correlation(signals) < 0.1


def test_single_lamps_switch_on_their_own():
    text = reference_rig_text().replace("limits = [0, 32]", "lamps = [32]").replace("light = 20", "LAMPS1")
    text = text.replace("light = 0", "LAMPS0")
    for n in range(1, 32):
        text += (
            f'[outputs.lamp_{n}]\ndriver = "pcf8574"\nbus = 1\naddresses = [32, 33, 34, 35]\nlamps = [{n}]\n'
        )
    for on in "01":
        text = text.replace(
            "LAMPS" + on, ", ".join([f"light = {on}", *(f"lamp_{n} = {on}" for n in range(1, 32))])
        )
    rig = parse_rig(text, "rig")
    schedule = random_schedule(rig, duration="1d")
    table = open_table(compile_schedule(schedule, rig))
    lamps = [table.setpoints_at(minute * MINUTE)[0][3:] for minute in range(6 * 60, 22 * 60, 30)]
    assert len(set(map(tuple, lamps))) == len(lamps)
    assert [c.first for c in summarise_schedule(schedule, rig).correlations][:2] == ["total light"] * 2


def test_a_row_takes_at_most_7_bytes_in_a_30_day_schedule():
    long = uniform_schedule(RIG, duration="30d", step="1001s")
    assert len(compile_schedule(long, RIG)) < 7 * len(long.rows) + 32


def test_uniform_steps_are_even_independent_and_flat():
    steps = by_minute(uniform_schedule(RIG, step="5m"))[1][:, 6 * 60 : 22 * 60].reshape(-1, 5)
    values = steps[:, 0]
    assert (steps == values[:, None]).all() and abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.08
    assert kstest(values, "uniform", (16.4, 13.2)).pvalue > 0.01


def test_the_sequence_is_the_same_each_time_and_what_precedes_it_is_not():
    schedule = repeat_schedule(RIG, duration="3d")
    signals = by_minute(schedule).reshape(3, -1)
    starts = [row.time_ms // MINUTE for row in schedule.rows if row.note]
    assert len(starts) >= 6 and len({start % 1440 for start in starts}) > 4
    assert len({signals[:, start : start + 180].tobytes() for start in starts}) == 1
    assert len({signals[:, start - 60 : start].tobytes() for start in starts}) == len(starts)


def test_each_output_of_a_multisine_has_its_own_lines_in_the_spectrum():
    flat = {"light": (0, 32), "temperature": (15, 25), "humidity": (50, 70)}
    signals = by_minute(multisine_schedule(RIG, duration="4d", day=flat, night=flat)).reshape(3, -1)
    spectra = np.abs(np.fft.rfft(signals))[:, 1:]
    lines = [set(np.flatnonzero(spectrum > 0.2 * spectrum.max()) + 1) for spectrum in spectra]
    every = set().union(*lines)
    assert list(map(len, lines)) == [6] * 3 and len(every) == 18
    assert all(12 <= cycles <= 288 and cycles % 4 for cycles in every)


def test_day_and_night_do_not_mix_the_outputs_of_a_multisine():
    assert strongest_correlation(by_minute(multisine_schedule(RIG))) < 0.03


def test_pulses_take_turns_on_the_holding_programme():
    schedule = impulse_schedule(RIG, duration="2d", level={"light": 32, "temperature": 28})
    lamps, temperature, _ = by_minute(schedule).round()
    notes = [row.note for row in schedule.rows if row.note]
    assert notes[:3] == ["pulse of light", "pulse of temperature", "pulse of light"]
    assert (lamps == 32).sum() + (temperature == 28).sum() == 10 * len(notes)
    assert set(lamps.flat) == {0, 20, 32} and not lamps[:, : 6 * 60].any()


@pytest.mark.parametrize(("dawn", "dusk"), [(6, 22), (20, 8), (23.5, 12), (0, 12), (12, 24)])
@pytest.mark.parametrize("twilight", ["1h", None])
def test_a_plain_day_may_lie_anywhere(dawn, dusk, twilight):
    times = {name: f"{int(h)}:{int(h % 1 * 60):02}" for name, h in (("dawn", dawn), ("dusk", dusk))}
    temperature = by_minute(diurnal_schedule(RIG, duration="2d", twilight=twilight, **times))[1].ravel()
    hours, length = (np.arange(2880) / 60 - dawn + 1e-9) % 24, (dusk - dawn) % 24
    share = np.clip(np.minimum(hours, length - hours), 0, 1) if twilight else hours < length
    assert temperature == pytest.approx(17 + 6 * share, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"day": {"temperature": (20, 40)}}, "temperature by day: 40 is outside"),
        ({"night": {"co2": (1, 2)}}, "no output 'co2'"),
        ({"hold": ("10ms", "20ms")}, "more than 200,000 rows"),
        ({"duration": "9999d"}, "at most 3650 days"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(PlantrcError, match=message):
        random_schedule(RIG, **options)


def test_paths_and_a_single_name_are_taken(tmp_path):
    rig_path, path = tmp_path / "rig.toml", tmp_path / "schedule.csv"
    rig_path.write_text(reference_rig_text(), "utf-8")
    schedule = plantrc.random_schedule(rig_path, duration="1d", vary="light")
    assert schedule == plantrc.random_schedule(plantrc.load_rig(), duration="1d", vary=["light"])
    path.write_text(plantrc.format_schedule(schedule), "utf-8")
    assert plantrc.summarise_schedule(str(path), str(rig_path)).rows == len(schedule.rows)
