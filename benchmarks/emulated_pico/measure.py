"""Flash, upload and record against an emulated RP2040, and say what each rig costs it.

Usage: measure.py TOOLS IMAGE.uf2 [RIG ...], where RIG is `reference` or a period for 8 clips, like `10ms`.
"""

import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import tomlkit
from emulator import Clocks, Pico, emulated_pico

from plantrc import experiment
from plantrc.board.client import connect
from plantrc.flashing.flash import flash
from plantrc.flashing.prompt import Prompt
from plantrc.flashing.restarts import keep_trying
from plantrc.recording.recorder import record
from plantrc.rig.loading import parse_rig, reference_rig_text
from plantrc.schedule.generators import uniform_schedule

RIGS = ("reference", "20ms", "10ms")
HEADINGS = (
    *("Rig", "CPU alone (a sample)", "Spent on I2C", "CPU with a host", "Samples missed"),
    *("Late: median / 95 % / worst", "Bad readings", "Flash erases", "Flash used", "Heap free"),
)
PICO_FLASH_BYTES = 1408 * 1024
# For a second after the start, the board also watches its battery clock.
STARTING_MS = 2000
ALONE_MS = 1000
DURATION_MS = 10_000

_BOOT_BY_HAND = """
import gc
from plantrc_firmware import board, clock, commands, server, stdio_link, storage
uptime = clock.Uptime(time.ticks_ms, time.sleep_ms)
running = board.Board(uptime, storage.Storage("."), machine, "")
serving = server.Server(commands.Commands(running), stdio_link.StdioLink())
running.step()
gc.collect()
"""


@dataclass(frozen=True)
class Load:
    share: float
    i2c_share: float

    @classmethod
    def between(cls, first: Clocks, last: Clocks) -> "Load":
        assert first.resets == last.resets, "the board restarted"
        elapsed_ms = last.now_ms - first.now_ms
        return cls(1 - (last.idle_ms - first.idle_ms) / elapsed_ms, (last.i2c_ms - first.i2c_ms) / elapsed_ms)


def rig_text(name: str) -> str:
    """For a period: the reference rig with only its clips, two to a converter, and its climate sensor."""
    if name == "reference":
        return reference_rig_text()
    rig = tomlkit.parse(reference_rig_text(name)).unwrap()
    del rig["outputs"]["light"]["measured_by"]
    channels = rig["channels"]
    rig["channels"] = {key: channels[key] for key in ("air_temperature", "humidity")}
    for clip in range(8):
        wiring = {"address": 0x48 + clip // 2, "input": clip % 2}
        rig["channels"][f"leaf_thickness_{clip + 1}"] = channels["leaf_thickness_1"] | wiring
    return tomlkit.dumps(rig)


def measure(pico: Pico, name: str, folder: Path) -> str:
    text = rig_text(name)
    rig, run = parse_rig(text, name), folder / name
    (folder / "rig.toml").write_text(text, encoding="utf-8")
    flashed = flash(folder / "rig.toml", pico.port, replace=True, discard=True)
    experiment.upload(uniform_schedule(rig, duration="2d"), pico.port, start=True)
    started = pico.wait(STARTING_MS)
    alone = Load.between(started, pico.wait(ALONE_MS))
    marks: list[Clocks] = []
    record(run, pico.port, duration=f"{DURATION_MS}ms", on_progress=lambda _: marks.append(pico.wait()))
    # The second half, when the host has connected and caught up.
    steady = [mark for mark in marks if mark.now_ms >= (marks[0].now_ms + marks[-1].now_ms) / 2]
    attached, ended = Load.between(steady[0], steady[-1]), marks[-1]

    with connect(pico.port) as board:
        experiment.discard_samples(board)
        board.leave_to_prompt()
    with closing(keep_trying(lambda: Prompt(pico.port))) as prompt:
        prompt.run(_BOOT_BY_HAND)
        heap_bytes = prompt.evaluate("gc.mem_free()")
        prompt.restart()
    pico.wait(3000)

    samples = pq.read_table(run / "samples")
    clips = np.array([samples[f"raw_leaf_thickness_{clip}"].to_numpy() for clip in range(1, 9)], np.float64)
    # Each input counts its conversions.
    wrong = int(np.isnan(clips).sum() + (np.diff(clips) < 1).sum())
    wanted = DURATION_MS // rig.sample_period_ms
    taken = ~np.isnan(clips[0])
    scans_ms = np.array(pico.scans_ms)[clips[0, taken].astype(int) - 1]
    lateness_ms = scans_ms - samples["seq"].to_numpy()[taken] * rig.sample_period_ms
    lateness_ms -= lateness_ms.min()
    cells = (
        f"{len(rig.channels)} channels at {1000 / rig.sample_period_ms:.3g} Hz",
        f"{alone.share:.0%} ({alone.share * rig.sample_period_ms:.1f} ms)",
        f"{alone.i2c_share:.0%}",
        f"{attached.share:.0%}",
        f"{wanted - len(samples)} of {wanted:,}",
        f"{np.median(lateness_ms):.1f} / {np.percentile(lateness_ms, 95):.1f} / {lateness_ms.max():.1f} ms",
        wrong,
        ended.erases - started.erases,
        f"{(PICO_FLASH_BYTES - flashed.free_bytes) // 1024} KiB",
        f"{heap_bytes // 1000} kB",
    )
    return f"| {' | '.join(map(str, cells))} |"


def main(tools: str, uf2: str, *names: str) -> None:
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|", flush=True)
    with emulated_pico(Path(tools), Path(uf2)) as pico, tempfile.TemporaryDirectory() as folder:
        pico.wait(1000)
        for name in names or RIGS:
            print(measure(pico, name, Path(folder)), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
