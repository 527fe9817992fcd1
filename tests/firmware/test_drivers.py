"""Drivers against bytes worked out by hand, so that a driver and its chip model cannot be wrong together."""

from datetime import UTC, datetime
from unittest.mock import Mock, call

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plantrc.sim import chips
from plantrc_firmware.drivers import ads1115, ds3231, gp8403, pcf8574, sht4x

ADC_CHANNEL = {"address": 0x48, "channels": [{"place": 0, "input": 2, "range_mv": 4096}]}


def test_ads1115_config_word_and_signed_result():
    bus, readings = Mock(), [None]
    bus.readfrom_mem.side_effect = [b"\xe3\x83", b"\xff\xfe"]
    driver = ads1115.Driver(bus, ADC_CHANNEL)
    driver.start(0)
    driver.collect(0, readings)
    assert (bus.writeto_mem.call_args, readings) == (call(0x48, 1, b"\xe3\x83"), [-2])


def test_ads1115_never_gives_an_unfinished_conversion():
    now_ms, readings = [0], [None]
    driver = ads1115.Driver(
        chips.I2cBus({0x48: chips.Ads1115(lambda: now_ms[0], {2: lambda: 1.0})}), ADC_CHANNEL
    )
    driver.start(0)
    with pytest.raises(OSError, match="not finished"):
        driver.collect(0, readings)
    now_ms[0] = driver.conversion_ms
    driver.collect(0, readings)
    assert readings == [8000]


def test_sht4x_takes_sensirions_crc_example_and_drops_a_damaged_word():
    bus, readings = Mock(), [None, None]
    bus.readfrom.return_value = b"\xbe\xef\x92\xbe\xee\x92"
    channels = [{"place": 0, "input": "temperature"}, {"place": 1, "input": "humidity"}]
    sht4x.Driver(bus, {"address": 0x44, "channels": channels}).collect(0, readings)
    assert readings == [0xBEEF, None]


def test_gp8403_takes_the_code_shifted_and_low_byte_first():
    bus = Mock()
    gp8403.Driver(bus, {"address": 0x58, "output": 1}).write(0xABC)
    assert bus.writeto_mem.call_args_list == [call(0x58, 0x01, b"\x11"), call(0x58, 0x04, b"\xc0\xab")]


def test_pcf8574_pulls_one_pin_low_for_each_lamp():
    bus = Mock()
    pcf8574.Driver(bus, {"addresses": [0x20, 0x21, 0x22]}).write(11)
    assert bus.writeto.call_args_list == [call(0x20, b"\x00"), call(0x21, b"\xf8"), call(0x22, b"\xff")]


@given(st.datetimes(datetime(2020, 1, 1), datetime(2099, 12, 31)))
@example(datetime(2028, 2, 29, 23, 59, 59))
@example(datetime(2028, 3, 1))
def test_ds3231_calendar_agrees_with_pythons(moment):
    utc_s = int(moment.replace(microsecond=0, tzinfo=UTC).timestamp())
    running = chips.Ds3231(lambda: utc_s * 1000)
    assert ds3231.Driver(chips.I2cBus({0x68: running}), {"address": 0x68}).read_utc_s() == utc_s

    stopped = chips.Ds3231(lambda: 0)
    stopped.status |= 0x80
    driver = ds3231.Driver(chips.I2cBus({0x68: stopped}), {"address": 0x68})
    assert driver.read_utc_s() is None
    driver.write_utc_s(utc_s)
    assert driver.read_utc_s() == utc_s
