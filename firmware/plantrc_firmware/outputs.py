"""The only way to the chamber: whatever is requested, outputs stay within the rig's limits."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.interfaces import Actuator, Readings


class Outputs:
    def __init__(self, actuators: "list[Actuator]", limits: list[list[int]]) -> None:
        self._actuators = actuators
        self._limits = limits
        self.requested: Readings = [None] * len(actuators)
        self.applied: Readings = [None] * len(actuators)  # None where the last write failed

    def apply(self, codes: list[int]) -> None:
        for index, actuator in enumerate(self._actuators):
            lowest, highest = self._limits[index]
            code = min(max(codes[index], lowest), highest)
            self.requested[index] = codes[index]
            try:
                actuator.write(code)
                self.applied[index] = code
            except OSError:
                self.applied[index] = None
