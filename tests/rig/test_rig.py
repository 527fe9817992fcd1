import json
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware.rack import EVERY_DRIVER
from plantrc.errors import PlantrcError
from plantrc.rig.calibration import channels_to_units, to_counts, to_units
from plantrc.rig.climate import climate_outputs, setpoint_par, setpoint_vpd_kpa, vpd_kpa
from plantrc.rig.compiling import compile_rig
from plantrc.rig.loading import load_rig, parse_rig, reference_rig_text
from plantrc.scaffold import init
from plantrc.schedule.compiling import compile_schedule
from plantrc.schedule.generators import random_schedule

TEXT = reference_rig_text()


def test_the_reference_rig_has_19_channels_at_1_s():
    rig = load_rig()
    roles = [channel.role for channel in rig.channels.values()]
    assert (roles, rig.sample_period_ms) == (["state"] * 8 + ["auxiliary"] * 8 + ["input"] * 3, 1000)


def test_the_board_gets_no_floats_and_limits_rounded_inwards():
    config = json.loads(json.dumps(compile_rig(load_rig(), TEXT)), parse_float=pytest.fail)
    # 11 to 33 °C is 900.9 to 2702.7 codes, and 31 to 75 % is 1269.45 to 3071.25.
    assert [output["limits"] for output in config["outputs"]] == [[0, 32], [901, 2702], [1270, 3071]]


def test_calibration_is_piecewise_linear_and_goes_on_beyond_its_points():
    falling = [[100, 0], [0, 50], [300, -10]]
    assert to_units(falling, [-100, 50, 100, 200, 500]).tolist() == [100, 25, 0, -5, -20]
    assert to_counts(falling, [100, 25, 0, -5, -20]).tolist() == [-100, 50, 100, 200, 500]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "needs a newer plantrc"),
        ("version = 1", "version = ", "not valid TOML.*line 2"),
        ('name = "reference"', 'name = "x"\ncolour = 1', "colour: unknown key"),
        ('"1s"', "1", 'sample_period: write it in quotes, like "1s"'),
        ('"1s"', '"10ms"', r"sample_period: must be at least the \d+ms that sensors take"),
        ('"+00:00"', '"CET"', "utc_offset: 'CET' is not an offset"),
        (
            "address = 0x58\noutput = 1",
            "address = 0x44\noutput = 1",
            "outputs.humidity: address 0x44 is taken",
        ),
        (
            "0x48, input = 1",
            "0x48, input = 0",
            "leaf_thickness_2: channels.leaf_thickness_1 is already wired",
        ),
        (
            "0x48, input = 1",
            "0x48, input = 4",
            "channels.leaf_thickness_2.input: should be 0, 1, 2 or 3",
        ),
        ("sda = 6", "sda = 4", "pin 4 is used twice"),
        ('"ds3231"\nbus = 1', '"ds3231"\nbus = 2', "clock: there is no bus 2"),
        ("[11, 33]", "[33, 11]", "outputs.temperature.limits: the lower limit comes first"),
        ("[11, 33]", "[40, 60]", "outputs.temperature.limits: these lie outside the plant"),
        ("[11, 33]", "[nan, 33]", "outputs.temperature.limits.0"),
        ("temperature = 23", "temperature = 35", "holding.day.temperature: 35 is outside"),
        ("light = 0, ", "", "holding.night: no value for light"),
        ('"22:00"', '"06:00"', "dawn and dusk are at the same time"),
        ("[[0, 0], [4095, 50]]", "[[0, 0], [9, 60], [4095, 50]]", "only rise or only fall"),
        ('"1s"', '"2h"', "sample_period: must be from 10ms to 1h"),
        ("cs = 17", "cs = 15", "handover.pin: pin 15 is used twice, here and for card.cs"),
        ("sck = 18", "sck = 10", "card.sck: on the pico, pin 10 can't be sck here; choose from 2, 6, 18, 22"),
        ("sda = 4", "sda = 2", "buses.0.sda: on the pico, pin 2 can't be sda"),
        ('"pico"', '"esp32"', "handover.pin: on the esp32, pin 15 can't be an output"),
        ("400_000", "1_000_000", "the ads1115 takes at most 400000 Hz"),
        ("100_000 ", "400_000 ", "outputs.light: the pcf8574 takes at most 100000 Hz"),
        ("0x68", "0x69", "clock: the ds3231 can't have address 0x69; it has 0x68"),
        (
            '"sht4x"',
            '"dht22"',
            "air_temperature.driver: should be one of ads1115, adc, pump, scd4x, sht3x, sht4x",
        ),
        ('input = "humidity"', 'input = "co2"', "humidity.input: should be one of temperature, humidity"),
        ('= "strawberry"', '= "basil"', "plant.preset: should be 'strawberry' or 'tomato'"),
        ("# max_vpd_kpa = 1.8", "max_vpd_kpa = 1", "holding.day: the VPD is 1.12 kPa.*at least 64.5 %"),
        ("safe = 20", "safe = 40", "outputs.temperature.safe: 40 is outside"),
        ("[0, 32]", "[0, 33]", "outputs.light.limits: need codes 0 to 33, not in 0 to 32"),
        ('unit = "°C"', 'unit = "°F"', 'outputs.temperature.unit: temperature is set in "°C"'),
        ("[outputs.temperature]", "[outputs.warmth]", "outputs.warmth.controls: say whether"),
        ('by = "humidity"', 'by = "rh"', "outputs.humidity.measured_by: there is no channel rh"),
        ("[channels]", '[trips.x]\nchannels = ["par"]\n[channels]', "trips.x: give above, below, missing"),
        (
            "[channels]",
            '[pump]\npin = 9\nat = "08:00"\ndaily_dose = "1h"\nlongest_on = "1s"\n[channels]',
            "48 pulses",
        ),
        ("par = {", "seq = {", "channels.seq: runs use this name"),
        ("par = {", '"=par" = {', "channels.=par: a name has up to 40 lower-case letters"),
    ],
)
def test_mistakes_are_named_with_their_place(old, new, message):
    with pytest.raises(PlantrcError, match=f"(?m)^my.toml.*{message}"):
        parse_rig(TEXT.replace(old, new, 1), "my.toml")


def test_all_mistakes_come_at_once_with_their_lines_and_no_false_ones():
    edits = [
        ('name = "reference"', 'name = "reference"\ncolour = 1'),
        ('"+00:00"', "0"),
        ("temperature = 23", "temperature = 35"),
        ("slew_per_minute = 10", 'slew_per_minute = "fast"'),
        ("scl = 7", "scl = 5"),
        ("0x49, input = 1", "0x49, input = 0"),
        ('input = "temperature"', 'input = "warmth"'),
    ]
    text = TEXT
    for old, new in edits:
        text = text.replace(old, new, 1)
    with pytest.raises(PlantrcError) as refusal:
        parse_rig(text, "my.toml")
    lines = [int(problem.split(":")[0].split()[-1]) for problem in str(refusal.value).splitlines()]
    assert len(lines) == len(edits)
    for line, (_, new) in zip(lines, edits, strict=True):
        assert new.splitlines()[-1] in text.splitlines()[line - 1]


@pytest.mark.parametrize("board", ["pico", "esp32"])
@pytest.mark.parametrize(("plant", "limits"), [("strawberry", [11, 33]), ("tomato", [13, 28])])
def test_init_writes_ready_rigs_whose_plant_narrows_the_limits_and_sets_the_trips(
    tmp_path, board, plant, limits
):
    rig = load_rig(init(tmp_path, board=board, preset=plant)[0])
    assert (rig.board, rig.outputs["temperature"].limits) == (board, limits)
    assert rig.trip_names == ["too_hot", "too_cold", "dead_climate_sensor", "frozen_thermometer"]
    assert (rig.trips["too_cold"].below, rig.trips["too_hot"].above) == (limits[0] - 4, limits[1] + 4)
    assert compile_schedule(random_schedule(rig, duration="1d"), rig)


def test_vpd_and_par_from_setpoints():
    assert vpd_kpa([24.5, 15], 0) == pytest.approx([3.075, 1.705], abs=0.001)  # FAO-56, example 3
    rig = parse_rig(EVERY_DRIVER, "rig")
    assert climate_outputs(rig) == (("left", "right", "far_red"), "temperature", "humidity")
    assert setpoint_vpd_kpa(rig, {"temperature": 15, "humidity": 60}) == pytest.approx(0.682, abs=0.001)
    assert setpoint_par(rig, rig.holding.day) is None
    assert setpoint_par(load_rig(), {"light": [0, 20]}).tolist() == [0, 300]


def test_compensation_takes_off_the_clips_warming_and_is_missing_with_its_thermometer():
    compensation = 'compensation = { channel = "clip_temperature_1", coefficient = 0.5, reference = 20 }'
    rig = parse_rig(TEXT.replace('role = "state"', f'role = "state", {compensation}', 1), "rig")
    counts = {"leaf_thickness_1": [6400] * 3, "leaf_thickness_2": [6400] * 3}
    values = channels_to_units(rig, counts | {"clip_temperature_1": [11200, 12800, np.nan]})
    np.testing.assert_allclose(values["leaf_thickness_1"], [200, 195, np.nan])
    assert values["leaf_thickness_2"].tolist() == [200] * 3


def test_a_trip_beyond_the_converters_range_fires_when_the_converter_saturates():
    text = TEXT + '[trips.glare]\nchannels = ["par"]\nabove = 5000'
    assert compile_rig(parse_rig(text, "rig"), text)["trips"][-1]["bounds"][0][2] == 32766


def test_a_file_saved_on_windows_with_capitals_is_the_same_rig_and_a_huge_one_is_refused(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_text(
        TEXT.replace("ads1115", "ADS1115").replace("pico", "Pico"), encoding="utf-8-sig", newline="\r\n"
    )
    assert load_rig(path) == load_rig()
    path.write_text("#" * 100_000)
    with pytest.raises(PlantrcError, match="64 KiB"):
        load_rig(path)


values = st.sampled_from(
    [
        "0",
        "-1",
        "1e300",
        "inf",
        "true",
        '""',
        "[]",
        "{}",
        "[[1,1],[1,1]]",
        "[0,1e-320]",
        "06:00:00",
        "1",
        "1e-300",
        "1e12",
        '"0s"',
        '"pwm"',
        '"other"',
        '"temperature"',
        '"par"',
        "[1, 99]",
        "[-1e12, 1e12]",
    ]
)


@pytest.mark.parametrize("text", [TEXT, EVERY_DRIVER], ids=["reference", "every driver"])
@given(data=st.data())
def test_any_value_gives_a_rig_or_a_message(text, data):
    for _ in range(data.draw(st.integers(1, 3))):
        spans = [found.span(1) for found in re.finditer(r"""= ("[^"]*"|[\w.]+|\[[^][{]*\])""", text)]
        start, end = data.draw(st.sampled_from(spans))
        text = text[:start] + data.draw(values) + text[end:]
    with suppress(PlantrcError):
        json.loads(json.dumps(compile_rig(parse_rig(text, "rig"), text)), parse_float=pytest.fail)


def test_an_esp32_takes_no_bus_on_the_pin_that_sets_its_flash_voltage():
    with pytest.raises(PlantrcError, match="pin 12 can't be sda"):
        parse_rig(reference_rig_text(board="esp32").replace("sda = 21", "sda = 12"), "the rig")


def test_a_rig_that_is_not_there_is_named(tmp_path):
    with pytest.raises(PlantrcError, match=r"cannot read .*nope\.toml"):
        load_rig(tmp_path / "nope.toml")
