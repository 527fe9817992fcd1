"""The only way to the chamber. Strongest first: a trip; limits, VPD cap, slew, relay times; the request."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.drivers import Wiring
    from plantrc_firmware.interfaces import Actuator, Config, Readings

# An output may move at once by what its slew rate allows in this time, so a gentle ramp is not delayed.
_SLEW_ALLOWANCE_MS = 1500
# Relays may have switched just before a reset, but starting up again takes this long.
_BOOT_MS = 1000
# A target that has moved by this share of the limits is worth a write to flash.
_SAVED_TO_ONE_IN = 50
_TRIES_BEFORE_HANDING_BACK = 3


class _Output:
    def __init__(self, driver: "Actuator", config: "Config") -> None:
        self.driver = driver
        self.config = config
        self.is_switched = "min_on_ms" in config
        self.code: int = config["safe"]  # where it is, or last was while it answered
        self.target = self.code
        self.failures = 0
        self._lowest, self._highest = config["limits"]
        self._us_per_code: int = config.get("us_per_code", 0)
        self._allowance_us = 0
        self._moved_ms = 0
        self._may_rise_ms: int = config.get("min_off_ms", 0) - _BOOT_MS
        self._may_fall_ms: int = config.get("min_on_ms", 0) - _BOOT_MS

    def within_limits(self, code: int) -> int:
        return int(min(max(code, self._lowest), self._highest))

    def differs_from(self, saved_target: int) -> bool:
        return bool(abs(self.target - saved_target) * _SAVED_TO_ONE_IN > self._highest - self._lowest)

    def slewed(self, goal: int, duration_us: int) -> int:
        if not self._us_per_code:
            return goal
        reach = duration_us // self._us_per_code
        return min(max(goal, self.code - reach), self.code + reach)

    def next_code(self, goal: int, now_ms: int) -> int:
        if self.is_switched:
            return (
                goal
                if now_ms >= (self._may_rise_ms if goal > self.code else self._may_fall_ms)
                else self.code
            )
        gained_us = min(now_ms - self._moved_ms, 2 * _SLEW_ALLOWANCE_MS) * 1000
        self._allowance_us = min(
            self._allowance_us + gained_us, _SLEW_ALLOWANCE_MS * 1000 + self._us_per_code
        )
        self._moved_ms = now_ms
        return self.slewed(goal, self._allowance_us)

    def move_to(self, code: int, now_ms: int) -> None:
        if not self.is_switched:
            self._allowance_us = max(self._allowance_us - abs(code - self.code) * self._us_per_code, 0)
        elif code > self.code:
            self._may_fall_ms = now_ms + self.config["min_on_ms"]
        elif code < self.code:
            self._may_rise_ms = now_ms + self.config["min_off_ms"]
        self.code = code


class Outputs:
    def __init__(self, wiring: "Wiring", rig: "Config") -> None:
        self._wiring = wiring
        self._outputs = [_Output(wiring.load(config), config) for config in rig["outputs"]]
        self._crc: int = rig["outputs_crc"]
        self._vpd = vpd = rig["vpd"]
        self._order = list(range(len(self._outputs)))
        if vpd:
            # Cooling comes before drying, and moistening before warming.
            pair = [vpd["temperature"], vpd["humidity"]]
            self._order = [index for index in self._order if index not in pair] + pair + pair[:1]
        self._handover = handover = rig["handover"]
        self._contact = handover and wiring.output_pin(handover["pin"], int(handover["active_low"]))
        self._tripped = False
        self.settled = True
        self.requested: Readings = [None] * len(self._outputs)
        self.applied: Readings = [None] * len(self._outputs)  # None where the last write failed

    def restore(self, saved: "Config | None", elapsed_ms: int | None, tripped: bool) -> None:
        """Set every output to where it has slewed in the `elapsed_ms` since `saved`; with none, to safe."""
        if saved and saved["crc"] != self._crc:
            saved = None  # its codes mean something else
        for index, output in enumerate(self._outputs):
            if output.is_switched:
                try:
                    output.code = output.driver.read()  # type: ignore[attr-defined]
                except OSError:
                    pass
            elif saved:
                output.code, goal = saved["codes"][index], saved["targets"][index]
                output.code = goal if elapsed_ms is None else output.slewed(goal, elapsed_ms * 1000)
        self.start_from([output.code for output in self._outputs], tripped)

    def start_from(self, codes: list[int], tripped: bool) -> None:
        """At boot, with no slew and no relay times, since the outputs are taken to be there already."""
        for output, code in zip(self._outputs, codes):
            output.code = output.target = output.within_limits(code)
        if self._vpd:
            humidity = self._outputs[self._vpd["humidity"]]
            humidity.code = self._moist_enough(humidity.code)
        self.set_tripped(tripped)
        self.refresh()

    def to_save(self) -> "Config":
        targets = [output.code if self._tripped else output.target for output in self._outputs]
        return {"crc": self._crc, "codes": [output.code for output in self._outputs], "targets": targets}

    def is_worth_saving(self, saved: "Config | None") -> bool:
        if self._tripped:
            return False
        if not saved or saved["crc"] != self._crc:
            return True
        pairs = zip(self._outputs, saved["targets"])
        return any([output.differs_from(target) for output, target in pairs if not output.is_switched])

    def request(self, codes: list[int]) -> None:
        for index, output in enumerate(self._outputs):
            self.requested[index] = codes[index]
            output.target = output.within_limits(codes[index])
        self.advance()

    def set_tripped(self, tripped: bool) -> None:
        if tripped != self._tripped:
            self._tripped, self.settled = tripped, False
            if tripped:
                for output in self._outputs:
                    output.move_to(output.config["safe"], self._wiring.uptime.now_ms())
                self.refresh()

    def advance(self) -> None:
        """Move each output as far as it may go by now. Call again within a second unless `settled`."""
        now_ms, vpd = self._wiring.uptime.now_ms(), self._vpd
        self.settled = True
        for index in self._order:
            output = self._outputs[index]
            goal = output.code if self._tripped else output.target
            if vpd and index == vpd["humidity"] and not self._tripped:
                goal = self._moist_enough(goal)
            if goal == output.code and not output.failures:
                continue
            code = output.next_code(goal, now_ms)
            if vpd and index == vpd["temperature"] and self._would_be_too_dry(code):
                code = output.code
            # A setpoint that can't be written waits, or it would jump when its chip is back.
            if (code != output.code or output.failures) and (self._write(index, code) or output.is_switched):
                output.move_to(code, now_ms)
            self.settled = False  # the next call finds out

    def refresh(self) -> None:
        """Write everything again, since a chip may have lost power."""
        for index in range(len(self._outputs)):
            self.refresh_one(index)

    def refresh_one(self, index: int) -> None:
        self._write(index, self._outputs[index].code)

    def take_over(self) -> None:
        """Has the chamber obey the board, unless one of its setpoints could not be written."""
        for output in self._outputs:
            if output.failures and output.config["sets_chamber"]:
                return
        self._set_contact(True)

    def hand_back(self) -> None:
        self._set_contact(False)

    def _set_contact(self, closed: bool) -> None:
        if self._contact:
            self._contact(int(closed != self._handover["active_low"]))

    def _write(self, index: int, code: int) -> bool:
        output = self._outputs[index]
        try:
            output.driver.write(code)
        except OSError:
            self.applied[index], self.settled = None, False
            output.failures = min(output.failures + 1, _TRIES_BEFORE_HANDING_BACK)
            if output.failures == _TRIES_BEFORE_HANDING_BACK and output.config["sets_chamber"]:
                self.hand_back()  # a DAC that does not answer may be putting out 0 V
            self._wiring.recover(output.config.get("bus"))
            return False
        self.applied[index], output.failures = code, 0
        return True

    def _driest(self, temperature_code: int) -> int:
        vpd = self._vpd
        table, step = vpd["driest"], vpd["step"]
        row, rest = divmod(temperature_code - vpd["first"], step)
        return int(table[row] + (table[row + 1] - table[row]) * rest // step)

    def _moist_enough(self, humidity_code: int) -> int:
        """For the present temperature, and for the one that is coming."""
        temperature, wetter = self._outputs[self._vpd["temperature"]], self._vpd["wetter"]
        wettest = max(
            wetter * humidity_code, self._driest(temperature.code), self._driest(temperature.target)
        )
        humidity: _Output = self._outputs[self._vpd["humidity"]]
        return humidity.within_limits(wetter * wettest)

    def _would_be_too_dry(self, temperature_code: int) -> bool:
        vpd, needed = self._vpd, self._driest(temperature_code)
        wetness = vpd["wetter"] * self._outputs[vpd["humidity"]].code
        return bool(needed > wetness and needed > self._driest(self._outputs[vpd["temperature"]].code))
