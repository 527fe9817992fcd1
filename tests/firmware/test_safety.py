"""Slew, relay times, trips and the handover contact, judged by what the chips put out."""

import pytest
from pytest import approx

from firmware.rack import EVERY_DRIVER, REFERENCE, Rack
from plantrc.rig.climate import vpd_kpa
from plantrc.schedule.generators import random_schedule
from plantrc.schedule.timeline import Timeline
from support import DAY, HOUR, MINUTE, SECOND

SAFE = approx({"light": 0, "temperature": 20, "humidity": 65}, abs=0.02)


def settled(text=REFERENCE, physics=False, **values):
    rack = Rack(text, physics)
    rack.request(**values)
    rack.run_for(10 * MINUTE)
    return rack


def test_a_new_board_sets_the_safe_values_and_takes_the_chamber_only_once_its_loop_runs():
    rack = Rack()
    assert rack.outputs == SAFE and not rack.bench.is_closed(rack.rig.handover)
    rack.request(light=32, temperature=30)
    rack.run_for(0)
    assert rack.bench.is_closed(rack.rig.handover) and rack.now_ms == 0


def test_setpoints_move_at_their_slew_rates():
    rack = Rack()
    rack.request(temperature=30, humidity=45)
    rack.run_for(90 * SECOND)
    assert rack.outputs == approx({"light": 0, "temperature": 23, "humidity": 50}, abs=0.05)
    rack.run_for(211 * SECOND)
    assert rack.outputs == approx({"light": 0, "temperature": 30, "humidity": 45}, abs=0.02)


def test_the_vpd_cap_moistens_the_air_and_leaves_alone_what_is_within_it():
    outputs = settled(temperature=33, humidity=31).outputs
    # At 33 °C the saturation pressure is 5.030 kPa (FAO-56, table 2.3), so 2.5 kPa is 50.3 %.
    assert (outputs["temperature"], outputs["humidity"]) == approx((33, 50.3), abs=0.15)
    applied = settled(temperature=33, humidity=50.31).hardware.outputs
    assert applied.applied == applied.requested


def test_warming_waits_for_the_humidity():
    rack = settled(REFERENCE.replace("slew_per_minute = 2\n", ""), temperature=25, humidity=31)
    seen = []
    rack.after_step = lambda: seen.append(vpd_kpa(rack.outputs["temperature"], rack.outputs["humidity"]))
    rack.request(temperature=33, humidity=60)
    rack.run_for(5 * MINUTE)
    assert max(seen) < 2.51 and rack.outputs["temperature"] == approx(33, abs=0.02)


def test_relays_keep_their_minimum_times_also_after_a_reset():
    rack = settled(EVERY_DRIVER, fan=1)
    rack.request(fan=0)
    rack.request(fan=2)
    for wait_s, fans in ((19, 0), (1, 2)):
        rack.run_for(wait_s * SECOND)
        assert rack.outputs["fan"] == fans
    rack.request(fan=0)
    for wait_s, fans in ((29, 2), (2, 0)):
        rack.run_for(wait_s * SECOND)
        assert rack.outputs["fan"] == fans
    rack.reset()
    rack.request(fan=1)
    for wait_s, fans in ((18, 0), (2, 1)):
        rack.run_for(wait_s * SECOND)
        assert rack.outputs["fan"] == fans


@pytest.mark.parametrize("after_s", [45, 200, 900])
def test_a_reset_moves_no_output_even_in_the_middle_of_a_slew(after_s):
    rack = settled(EVERY_DRIVER.replace("slew_per_minute = 6", "slew_per_minute = 2"), temperature=15)
    rack.request(left=3, right=2, far_red=40, temperature=28, humidity=45)
    rack.run_for(after_s * SECOND)
    before = rack.outputs
    rack.reset()
    assert rack.outputs == approx(before, abs=0.5)


@pytest.mark.parametrize(("outage_ms", "from_c"), [(4 * MINUTE, 30), (21 * MINUTE, 20), (3 * DAY, 20)])
def test_after_an_outage_the_outputs_slew_from_where_the_chamber_is(outage_ms, from_c):
    rack = settled(light=32, temperature=30)
    rack.run_for(HOUR + 4 * MINUTE)
    rack.power_cut(outage_ms)
    rack.request(temperature=12)
    assert rack.outputs == approx({"light": 0, "temperature": from_c, "humidity": 65}, abs=0.02)
    rack.run_for(MINUTE)
    assert rack.outputs["temperature"] == approx(from_c - 2, abs=0.05)


def test_a_run_of_resets_never_passes_for_an_outage():
    rack = settled(temperature=30)
    for _ in range(8):
        rack.reset()
        assert rack.outputs["temperature"] == approx(30, abs=0.02)
        rack.request(temperature=30)
        rack.run_for(7 * MINUTE)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('"version": 1', '"version": 2'),
        lambda text: text.replace('"crc": ', '"crc": 1'),
        lambda text: text.replace('"codes": [', '"codes": [], "x": ['),
    ],
)
def test_a_state_that_is_damaged_or_of_another_rig_gives_the_safe_values(damage):
    rack = settled(temperature=30)
    rack.flash.files = {name: damage(text) for name, text in rack.flash.files.items()}
    rack.power_cut(SECOND)
    assert rack.outputs == SAFE


def test_an_overheating_chamber_trips_while_nothing_samples_and_recovers_by_a_slew():
    rack = settled(physics=True, light=32, temperature=30)
    rack.bench.overheat(12)
    while not rack.trips:
        assert rack.now_ms < HOUR
        rack.run_for(10 * SECOND)
    assert rack.trips == ["too_hot"] and rack.outputs == SAFE
    assert 37 < rack.sample()["air_temperature"] < 38.5
    rack.bench.overheat(0)
    while rack.trips:
        assert rack.now_ms < 2 * HOUR
        rack.run_for(10 * SECOND)
    assert rack.sample()["air_temperature"] < 35
    rack.run_for(MINUTE)
    assert rack.outputs["light"] == 32 and 22 <= rack.outputs["temperature"] < 22.5


@pytest.mark.parametrize(("celsius", "trip"), [(37.1, "too_hot"), (6.9, "too_cold")])
def test_a_trip_is_debounced_and_latched_across_reboots(celsius, trip):
    rack = settled(light=32, temperature=30)
    for _ in range(3):
        for value in (celsius, 20):
            rack.world.values["air_temperature"] = value
            rack.run_for(50 * SECOND)
    assert rack.trips == []
    rack.world.values["air_temperature"] = celsius
    rack.run_for(81 * SECOND)
    rack.power_cut(HOUR)
    rack.request(light=32, temperature=30)
    assert (rack.trips, rack.outputs) == ([trip], SAFE)
    rack.world.values["air_temperature"] = 36 if trip == "too_hot" else 8  # within the hysteresis
    rack.run_for(10 * MINUTE)
    assert rack.trips == [trip]
    rack.world.values["air_temperature"] = 20
    rack.run_for(321 * SECOND)
    rack.reset()
    assert rack.trips == []


def test_a_trip_that_clears_by_hand_waits_for_that_and_comes_back_if_its_cause_is_there():
    rack = settled(
        REFERENCE + '[trips.damp]\nchannels = ["humidity"]\nabove = 90\nclears = "by hand"', light=9
    )
    for humidity in (95, 60):
        rack.world.values["humidity"] = humidity
        rack.run_for(20 * MINUTE)
        assert (rack.hardware.trips, rack.outputs) == (0b10000, SAFE)
    rack.hardware.clear_trips()
    rack.run_for(SECOND)
    assert rack.outputs["light"] == 9
    rack.reset()
    rack.world.values["humidity"] = 95
    assert rack.trips == []
    rack.run_for(81 * SECOND)
    assert rack.trips == ["damp"]


@pytest.mark.parametrize("period", ["20ms", "1s", "1m"])
def test_a_dead_climate_sensor_trips_at_any_period_and_a_live_one_never(period):
    rack = Rack(REFERENCE.replace('"1s"', f'"{period}"', 1))
    rack.request(light=32)

    def sample_for(duration_ms):
        for _ in range(duration_ms // max(rack.rig.sample_period_ms, 500)):
            rack.run_for(max(rack.rig.sample_period_ms, 500))
            rack.hardware.sample()

    sample_for(2 * MINUTE)
    assert rack.trips == []
    rack.bench.kill_chip(1, 0x44)
    sample_for(2 * MINUTE)
    assert (rack.trips, rack.outputs) == (["dead_climate_sensor"], SAFE)


def test_a_frozen_thermometer_trips_and_a_reset_does_not_pass_for_its_recovery():
    rack = settled(light=32, temperature=30)
    rack.run_for(HOUR)
    rack.world.flicker_k = 0
    rack.run_for(29 * MINUTE)
    assert rack.trips == []
    rack.run_for(2 * MINUTE)
    assert (rack.trips, rack.outputs) == (["frozen_thermometer"], SAFE)
    rack.reset()
    rack.run_for(10 * MINUTE)
    assert rack.trips == ["frozen_thermometer"]
    rack.world.values["air_temperature"] += 0.1
    rack.run_for(21 * SECOND)
    assert rack.trips == []


def test_a_dead_dac_hands_the_chamber_back_and_its_setpoint_does_not_run_ahead():
    rack = settled(temperature=15)
    rack.bench.kill_chip(1, 0x58)
    rack.request(light=5, temperature=30)
    rack.run_for(3 * SECOND)
    assert rack.hardware.outputs.applied[:2] == [5, None]
    assert rack.world.commanded == {"lamps_on": 5, "temperature_c": 20, "humidity_pct": 60}
    rack.run_for(10 * MINUTE)
    rack.bench.revive_chip(1, 0x58)
    rack.run_for(20 * SECOND)
    assert 15 < rack.world.commanded["temperature_c"] < 15.8


def test_the_random_schedule_takes_few_writes_and_a_frantic_one_is_rationed():
    rack = Rack()
    times_ms = range(0, 6 * HOUR, MINUTE)
    values = Timeline(random_schedule(rack.rig, duration="1d")).at(list(times_ms))
    for index in range(len(times_ms)):
        rack.request(**{name: column[index] for name, column in values.items()})
        rack.run_for(MINUTE)
    assert 24 < rack.flash.writes < 50
    rack.flash.writes = 0
    for index in range(120):
        rack.request(temperature=12 + index % 2 * 15)
        rack.run_for(10 * SECOND)
    assert rack.flash.writes <= 4 + 6


def test_at_a_short_period_outputs_are_rewritten_one_per_sample():
    rack = settled(REFERENCE.replace('"1s"', '"20ms"', 1))
    rack.run_for(SECOND)
    dac = rack.bench.buses[1].chips[0x58]
    dac.volts[:] = 0, 0
    rack.run_for(19 * SECOND)
    written_ms = {}
    rack.after_step = lambda: written_ms.setdefault(sum(map(bool, dac.volts)), rack.now_ms)
    rack.run_for(SECOND)
    assert written_ms[2] - written_ms[1] == 20 and rack.outputs["temperature"] == approx(17, abs=0.02)
