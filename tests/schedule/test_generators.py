from itertools import pairwise

import numpy as np
import pytest

from plantrc.errors import PlantrcError
from plantrc.rig.loading import load_rig, parse_rig, reference_rig_text
from plantrc.schedule.compiling import compile_schedule, open_table
from plantrc.schedule.generators import random_schedule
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


def test_a_seed_fixes_the_schedule_and_outputs_do_not_depend_on_each_other():
    assert random_schedule(RIG, seed=4) == random_schedule(RIG, seed=4) != random_schedule(RIG, seed=5)
    plain = by_minute(random_schedule(RIG, duration="1d"))
    dim = by_minute(random_schedule(RIG, duration="1d", day={"light": (0, 4)}))
    assert (plain[1:] == dim[1:]).all() and dim[0].max() == 4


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
