"""The firmware, telling the campaign what it samples and requests. Runs under both interpreters."""

from plantrc_firmware.board import Board
from plantrc_firmware.clock import Uptime
from plantrc_firmware.commands import Commands
from plantrc_firmware.hardware import Hardware
from plantrc_firmware.server import Server


class Firmware:
    """`world` has the board's clock, `machine` and link, and keeps the record."""

    def __init__(self, world, storage):
        uptime = Uptime(world.ticks_ms, world.sleep_ms)

        class WatchedBoard(Board):
            def request_setpoints(self, uptime_ms):
                super().request_setpoints(uptime_ms)
                world.requested(self.hardware.outputs.requested, self.time.is_lost)

            def _sample(self, lateness_ms):
                seq, began_ms, hardware = self.backlog.next_seq, world.true_ms(), self.hardware

                def sample():
                    readings = Hardware.sample(hardware)
                    world.sampled(seq, began_ms, readings)
                    return readings

                hardware.sample = sample
                super()._sample(lateness_ms)
                del hardware.sample

            def _work_until(self, until_ms):
                # Work takes time on a real board, so samples, requests and cuts land in the middle of it.
                busy = super()._work_until(0)
                if busy:
                    world.sleep_ms(2)
                return busy

        self._board = WatchedBoard(uptime, storage, world.machine, "campaign")
        self._server = Server(Commands(self._board, "plant", world.true_ms), world.link)

    def step(self):
        return self._board.step()

    def serve(self):
        while self._server.step():
            pass
