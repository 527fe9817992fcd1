"""The firmware, booted on the simulated bench."""

import time
from pathlib import Path
from types import TracebackType
from typing import Self

from plantrc.durations import DAY_MS
from plantrc.files import lock_folder
from plantrc.rig.loading import load_rig
from plantrc.sim.bench import Bench
from plantrc.sim.folder import CARD_NAME, FolderStorage, refuse_foreign_folder, set_up_folder
from plantrc.sim.pausing import PausableBoard
from plantrc.sim.physics.world import World
from plantrc.sim.sd_card import SdCardModel
from plantrc_firmware.board import RIG_CONFIG_NAME, RIG_SOURCE_NAME
from plantrc_firmware.clock import Uptime
from plantrc_firmware.commands import Commands
from plantrc_firmware.drivers import Wiring
from plantrc_firmware.sampler import Sampler
from plantrc_firmware.server import Server

# A board that is left off for a night at high speed must not come back in another century.
_MAX_OUTAGE_MS = 30 * DAY_MS
# The plant has forgotten what came before by then.
_MAX_SIMULATED_OUTAGE_MS = DAY_MS
# 512 MiB: a fast board that somebody forgot must not fill the disk.
_CARD_SECTORS = 1 << 20


class MemoryLink:
    """The firmware's end of a cable."""

    def __init__(self) -> None:
        self.to_board = b""
        self.to_host = b""

    def read(self) -> bytes:
        data, self.to_board = self.to_board, b""
        return data

    def write(self, data: memoryview) -> int:
        self.to_host += data
        return len(data)


class VirtualBoard:
    """Its time moves only in `run_for`. Leaving the `with` block is a power cut.

    `folder` is its flash. A new one gets `rig_text` (the reference rig), `seed` for the plant, `control` for
    clips that hold no leaf, and `utc_ms` on its clock (the last midnight); an existing one keeps its own, and
    refuses another rig, seed or control. `card` puts the SD card in, and `crystal_ppm` makes it run fast.
    """

    def __init__(
        self,
        folder: Path | str,
        *,
        rig_text: str | None = None,
        control: bool | None = None,
        seed: int | None = None,
        utc_ms: int | None = None,
        card: bool = True,
        crystal_ppm: float | None = None,
    ) -> None:
        self._folder = Path(folder)
        refuse_foreign_folder(self._folder)
        self._lock = lock_folder(
            self._folder, f"the virtual board in {folder} is in use by another plantrc command"
        )
        try:
            self.saved = set_up_folder(
                self._folder, rig_text=rig_text, control=control, seed=seed, utc_ms=utc_ms
            )
            if crystal_ppm is not None:
                self.saved.crystal_ppm = crystal_ppm
            self._boot(card)
        except BaseException:
            self._lock.close()
            raise

    def _boot(self, has_card: bool) -> None:
        saved = self.saved
        world = World(seed=saved.seed, control=saved.control)
        if saved.physics:
            world.restore(saved.physics)
        outage_ms = min(int(max(time.time() - saved.saved_at_s, 0) * saved.speed * 1000), _MAX_OUTAGE_MS)
        if outage_ms:
            world.hand_back()
        world.advance(min(outage_ms, _MAX_SIMULATED_OUTAGE_MS) / 1000)
        (self._folder / CARD_NAME).touch()
        card = SdCardModel((self._folder / CARD_NAME).open("r+b", buffering=0), _CARD_SECTORS)
        card.present = has_card
        rig = load_rig(self._folder / RIG_SOURCE_NAME)
        self.bench = Bench(world, saved.utc_ms + outage_ms, card, saved.crystal_ppm, rig)
        uptime = Uptime(self.bench.ticks_ms, self.bench.sleep_ms)
        storage = FolderStorage(str(self._folder))
        self.board = PausableBoard(uptime, storage, self.bench.machine, saved.board_id)
        self._link = MemoryLink()
        self.simulation = "control" if saved.control else "plant"
        self._server = Server(Commands(self.board, self.simulation, lambda: self.bench.utc_ms), self._link)

    def exchange(self, request: bytes) -> bytes:
        """Give the board bytes from the host, and take what it has to say."""
        self._link.to_board += request
        while self._server.step():
            pass
        answer, self._link.to_host = self._link.to_host, b""
        return answer

    def run_for(self, duration_ms: int) -> None:
        bench, step = self.bench, self.board.step
        until_ms = bench.utc_ms + duration_ms
        while bench.utc_ms < until_ms:
            wait_ms = step()
            bench.sleep_ms(max(min(wait_ms, until_ms - bench.utc_ms), 0))

    def peek(self) -> list[int | None]:
        """What the sensors would read now. They are read on a copy of the world, so no time passes."""
        world = World(seed=self.saved.seed, control=self.saved.control)
        world.restore(self.bench.world.snapshot())
        copy = Bench(world, self.bench.utc_ms, self.bench.card, rig=self.bench.rig)
        config = self.board.storage.read_json(RIG_CONFIG_NAME)
        wiring = Wiring(config["buses"], copy.machine, Uptime(copy.ticks_ms, copy.sleep_ms))
        return Sampler(wiring, config, []).read()

    def save_world(self, *, speed: float = 0, ahead_ms: int = 0) -> None:
        """After a kill the clock resumes from here, so it must be saved at least as far as it will be run."""
        self.saved.utc_ms = self.bench.utc_ms + ahead_ms
        self.saved.saved_at_s = time.time()
        self.saved.speed = speed
        self.saved.physics = self.bench.world.snapshot()
        self.saved.save(self._folder)

    def cut_power(self) -> None:
        self.board.close()
        self.bench.card.image.close()
        self._lock.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.cut_power()
