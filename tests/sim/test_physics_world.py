"""The simulated world, through the interface that the virtual board uses."""

import json
from itertools import product
from math import e, inf, nan
from statistics import correlation, fmean, stdev

import pytest
from pytest import approx
from scipy.integrate import solve_ivp

from plantrc.sim.physics import world as world_module
from plantrc.sim.physics.air import saturation_kpa
from plantrc.sim.physics.model import Model
from plantrc.sim.physics.world import World

CLIPS = [f"leaf_thickness_{number}" for number in range(1, 9)]
CLIP_TEMPERATURES = [f"clip_temperature_{number}" for number in range(1, 9)]
SENSORS = [
    *CLIPS,
    *CLIP_TEMPERATURES,
    "air_temperature",
    "humidity",
    "par",
    "photosynthesis",
    "transpiration",
]
HOLDS = [(32, 30, 35, 900), (4, 15, 70, 420), (4, 25, 50, 600), (20, 25, 50, 180)]


def hold(world, lamps_on, temperature_c, humidity_pct, duration_s, *, call_s=None):
    world.command(lamps_on=lamps_on, temperature_c=temperature_c, humidity_pct=humidity_pct)
    call_s = call_s or duration_s
    for _ in range(round(duration_s / call_s)):
        world.advance(call_s)


def read(world, names=SENSORS):
    return [world.sensor(name)() for name in names]


def averaged(world, name):
    sensor = world.sensor(name)
    return fmean(sensor() for _ in range(400))


def record(holds, *, call_s=None, seed=1, control=False):
    world = World(seed=seed, control=control)
    readings = []
    for one_hold in holds:
        hold(world, *one_hold, call_s=call_s)
        readings += read(world)
    return readings


@pytest.fixture
def world():
    return World(seed=1, control=False)


def test_it_starts_settled_in_the_dark(world):
    assert averaged(world, "air_temperature") == approx(18, abs=0.5)
    assert averaged(world, "humidity") == approx(65, abs=2.5)
    assert averaged(world, "par") == 0
    assert averaged(world, "photosynthesis") == approx(-0.6, abs=0.15)
    before = read(world, CLIPS)
    world.advance(1800)
    assert read(world, CLIPS) == approx(before, abs=0.7)


def test_the_air_covers_63_percent_of_a_step_in_ten_minutes(world):
    hold(world, 0, 48, 65, 600)
    assert averaged(world, "air_temperature") == approx(48 - 30 / e, abs=0.5)


@pytest.mark.parametrize("temperature_c", [5, 33])
def test_a_change_of_temperature_upsets_humidity_for_a_while(world, temperature_c):
    def rates(_, air):
        return (temperature_c - air[0]) / 600, (0.65 * saturation_kpa(air[0]) - air[1]) / 300

    air_c, vapour_kpa = solve_ivp(rates, (0, 300), (18, 0.65 * saturation_kpa(18))).y[:, -1]
    upset_pct = 100 * vapour_kpa / saturation_kpa(air_c)
    assert abs(upset_pct - 65) > 10
    hold(world, 0, temperature_c, 65, 300)
    assert averaged(world, "humidity") == approx(upset_pct, abs=2.5)
    world.advance(7200)
    assert averaged(world, "humidity") == approx(65, abs=2.5)


def test_lamps_light_at_once_and_warm_the_air_and_the_clips_above_it(world):
    world.command(lamps_on=32, temperature_c=18, humidity_pct=65)
    assert averaged(world, "par") == approx(480, rel=1e-3)
    world.advance(7200)
    air_c = averaged(world, "air_temperature")
    assert air_c == approx(18 + 32 * 0.06, abs=0.5)
    assert all(0.2 < clip_c - air_c < 2 for clip_c in read(world, CLIP_TEMPERATURES))


@pytest.mark.parametrize("switch_s", [20, 27, 39])
def test_the_plant_answers_a_lamp_from_the_moment_it_is_switched(world, switch_s):
    world.advance(switch_s)
    dark = averaged(world, "photosynthesis")
    world.command(lamps_on=32, temperature_c=18, humidity_pct=65)
    assert averaged(world, "photosynthesis") == approx(dark, abs=0.03)
    world.advance(5)
    assert 0.4 < averaged(world, "photosynthesis") - dark < 1.5


@pytest.mark.parametrize("call_s", [0.1, 0.25, 1, 60])
def test_how_time_is_cut_up_does_not_matter(call_s):
    assert record(HOLDS, call_s=call_s) == approx(record(HOLDS), abs=1e-6)


def test_the_step_is_short_enough(monkeypatch):
    """The holds are abrupt, and 0.3 µm is two standard deviations of the noisiest clip."""
    usual = record(HOLDS)
    monkeypatch.setattr(world_module, "STEP_S", 1.0)
    for name, coarse, fine in zip(SENSORS * len(HOLDS), usual, record(HOLDS), strict=True):
        assert coarse == approx(fine, abs=0.05 if name == "transpiration" else 0.3), name


@pytest.mark.parametrize("control", [False, True])
def test_only_clips_on_leaves_thin_as_the_plant_transpires(control):
    humid, dry = World(seed=1, control=control), World(seed=1, control=control)
    hold(humid, 32, 28, 90, 3600)
    hold(dry, 32, 28, 30, 3600)
    if control:
        assert read(dry, CLIPS) == read(humid, CLIPS)
    else:
        assert all(
            2 < wet - thin < 25 for wet, thin in zip(read(humid, CLIPS), read(dry, CLIPS), strict=True)
        )
    assert averaged(dry, "transpiration") > 2 * averaged(humid, "transpiration") > 1


def test_empty_clips_follow_their_own_temperature():
    cool, warm = World(seed=1, control=True), World(seed=1, control=True)
    hold(cool, 0, 12, 65, 7200)
    hold(warm, 0, 32, 65, 7200)
    changes_um = [hot - cold for hot, cold in zip(read(warm, CLIPS), read(cool, CLIPS), strict=True)]
    clips = Model(seed=1, control=False).clips  # a control has the same clips as the plant
    assert changes_um == approx([20 * clip.artefact_um_k for clip in clips], abs=0.01)


def test_clips_drift_over_days_and_differently_in_a_control():
    def drifts_um(control):
        clips = Model(seed=1, control=control).clips
        return [clip.indicated_um(0, 20, 4 * 86_400) - clip.indicated_um(0, 20, 0) for clip in clips]

    assert 0.3 < stdev(drifts_um(False)) < 3
    assert drifts_um(True) != approx(drifts_um(False), abs=0.3)


def test_noise_is_fresh_at_each_reading_and_independent_in_a_control():
    sensors = [World(seed=1, control=control).sensor("photosynthesis") for control in (False, True)]
    plant, control = ([sensor() for _ in range(2000)] for sensor in sensors)
    assert stdev(plant) == approx(0.1, rel=0.1)
    assert abs(correlation(plant, control)) < 0.1


def test_the_seed_decides_the_plant():
    assert record(HOLDS, seed=2) == record(HOLDS, seed=2)
    assert record(HOLDS, seed=2)[:8] != approx(record(HOLDS, seed=3)[:8], abs=10)


def test_a_restored_world_goes_on_as_the_original_does(world):
    hold(world, 32, 30, 35, 907)
    world.command(lamps_on=32, temperature_c=20, humidity_pct=60)
    restored = World(seed=1, control=False)
    sensor = restored.sensor("transpiration")
    sensor()
    restored.restore(json.loads(json.dumps(world.snapshot())))
    assert sensor() == approx(averaged(world, "transpiration"), abs=0.05)
    for each in (world, restored):
        each.advance(600)
    assert restored.snapshot() == {**world.snapshot(), "restores": 1}


def test_noise_does_not_replay_after_a_restore(world):
    snapshot = world.snapshot()
    readings = [read(world, CLIPS)]
    for _ in range(2):
        world.restore(snapshot)
        readings.append(read(world, CLIPS))
    assert len({value for reading in readings for value in reading}) == 3 * len(CLIPS)


@pytest.mark.parametrize("control", [False, True])
def test_readings_stay_sane_through_the_corners_of_every_range(control):
    world = World(seed=1, control=control)
    for corner in product((32, 0), (0, 100), (50, 0)):
        lamps_on, humidity_pct, temperature_c = corner
        for duration_s in (30, 300, 3000, 10_000):
            hold(world, lamps_on, temperature_c, humidity_pct, duration_s)
            assert all(10 < reading < 450 for reading in read(world, CLIPS)), corner
            assert all(-1 < reading < 55 for reading in read(world, CLIP_TEMPERATURES)), corner
            assert -0.5 < world.sensor("humidity")() < 100.5, corner
            assert -8 < world.sensor("photosynthesis")() < 20, corner
            assert -0.05 < world.sensor("transpiration")() < 12, corner


def test_commands_beyond_the_chambers_range_are_limited():
    assert record([(99, 500, 150, 600), (-1, -273, -5, 600)]) == record([(32, 50, 100, 600), (0, 0, 0, 600)])


@pytest.mark.parametrize("duration_s", [-1, inf, nan])
def test_an_impossible_duration_is_refused(world, duration_s):
    with pytest.raises(ValueError, match="cannot advance"):
        world.advance(duration_s)


def test_an_unknown_sensor_is_refused(world):
    with pytest.raises(KeyError, match="leaf_thickness_9"):
        world.sensor("leaf_thickness_9")
