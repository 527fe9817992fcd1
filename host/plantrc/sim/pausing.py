"""A board that can be shut down and booted with no time passing, as `--port sim` does between commands."""

from contextlib import suppress

from plantrc_firmware.board import Board
from plantrc_firmware.experiment import Experiment
from plantrc_firmware.hardware import STATE_NAME
from plantrc_protocol.blocks import CLOCK_LOST


class PausableBoard(Board):
    """After a pause it goes on exactly where it was. After any other stop it boots like a real board."""

    def rejoin(self) -> None:
        experiment = self.experiment
        if experiment and experiment.orderly and experiment.tick_s:
            second_ms = experiment.time_of_second_ms(self.hardware.read_battery_clock_s())
            if second_ms is not None and 0 <= experiment.checkpoint_ms - second_ms < 1000:
                self._go_on_after_pause(experiment, experiment.tick_s)
                return
        super().rejoin()

    def _go_on_after_pause(self, experiment: Experiment, tick_s: int) -> None:
        hardware = self.hardware
        # The bench is new, so its relays are off. A damaged file has given the safe values, which stand.
        with suppress(OSError, ValueError, LookupError, TypeError):
            codes = self.storage.read_json(STATE_NAME)["outputs"]["codes"]
            hardware.outputs.start_from(codes, bool(hardware.trips))
        hardware.outputs.take_over()
        self.time.reckon_from(experiment.checkpoint_ms, experiment.clock == CLOCK_LOST)
        self.time.ticks.set(tick_s, experiment.tick_ms - self.time.boot_utc_ms)
        self.request_setpoints(self.uptime.now_ms())
