"""The firmware's `Hardware` on a simulated bench, with no loop around it, for any rig."""

import io
import json
import random
from functools import cache

from plantrc.rig.calibration import to_units
from plantrc.rig.compiling import compile_rig
from plantrc.rig.loading import parse_rig, reference_rig_text
from plantrc.rig.outputs import to_codes
from plantrc.sim.bench import Bench
from plantrc.sim.physics.world import World
from plantrc.sim.sd_card import SdCardModel
from plantrc_firmware.clock import Uptime
from plantrc_firmware.hardware import Hardware
from support import MIDNIGHT_MS, ROOT

REFERENCE = reference_rig_text()
EVERY_DRIVER = (ROOT / "tests" / "rig" / "every_driver.toml").read_text(encoding="utf-8")


class Flash:
    def __init__(self):
        self.files, self.writes, self.is_broken = {}, 0, False

    def read_json(self, name):
        if name not in self.files:
            raise OSError
        return json.loads(self.files[name])

    def write_json(self, name, document):
        if self.is_broken:
            raise OSError
        self.files[name] = json.dumps(document)
        self.writes += 1


class StillAir:
    """A world that costs nothing, and whose readings a test sets."""

    signal_names = ("air_temperature", "humidity")

    def __init__(self):
        self.values = {"air_temperature": 20, "humidity": 60}
        self.flicker_k = 0.004  # more than a count, or the thermometer would pass for frozen
        self._draws = random.Random(1)

    def sensor(self, name):
        if name == "air_temperature":
            return lambda: self.values[name] + self.flicker_k * self._draws.randint(-1, 1)
        return lambda: self.values.get(name, 100)

    def advance(self, duration_s):
        pass

    def command(self, **command):
        self.commanded = command


@cache
def _loaded(text):
    rig = parse_rig(text, "the test's rig")
    return rig, json.loads(json.dumps(compile_rig(rig, text)))


class Rack:
    def __init__(self, text=REFERENCE, physics=False):
        self.rig, self.config = _loaded(text)
        self.world = World(seed=1, control=False) if physics else StillAir()
        self.flash = Flash()
        self.clock_error_ms = 0
        self.after_step = lambda: None
        self._power_up(MIDNIGHT_MS)

    def _power_up(self, utc_ms):
        self.bench = Bench(self.world, utc_ms, SdCardModel(io.BytesIO(), 1024), rig=self.rig)
        self._boot()

    def _boot(self):
        uptime = Uptime(self.bench.ticks_ms, self.bench.sleep_ms)
        self.hardware = Hardware(self.config, self.bench.machine, uptime, self.flash)

    def power_cut(self, outage_ms):
        self._power_up(self.bench.utc_ms + outage_ms)

    def reset(self):
        self.bench.machine.reset()
        self.bench.sleep_ms(1000)
        self._boot()

    @property
    def now_ms(self):
        return self.bench.utc_ms - MIDNIGHT_MS

    @property
    def outputs(self):
        return self.bench.output_values()

    @property
    def trips(self):
        return self.rig.active_trips(self.hardware.trips)

    def request(self, **values):
        values = self.rig.holding.night | values
        codes = [int(to_codes(output, values[name])) for name, output in self.rig.outputs.items()]
        self.hardware.request(codes, self.bench.utc_ms + self.clock_error_ms)

    def run_for(self, duration_ms):
        bench, until_ms = self.bench, self.bench.utc_ms + duration_ms
        while True:
            wait_ms = self.hardware.step(bench.utc_ms + self.clock_error_ms)
            self.after_step()
            if bench.utc_ms >= until_ms:
                return
            bench.sleep_ms(min(wait_ms, until_ms - bench.utc_ms))

    def sample(self):
        return {
            name: None if counts is None else float(to_units(channel.calibration, counts))
            for (name, channel), counts in zip(self.rig.channels.items(), self.hardware.sample(), strict=True)
        }

    def samples(self, count):
        rows, period_ms = [], self.rig.sample_period_ms
        for _ in range(count):
            self.run_for(-self.now_ms % period_ms)
            rows.append(self.sample())
            self.run_for(1)
        return rows
