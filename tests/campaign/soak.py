"""A million samples under MicroPython in a 200 kB heap: `python -m campaign.soak`, from the tests folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from campaign.flash import FlashChip
from campaign.hosts import Cable, client_on
from plantrc.board.unpacking import unpack_rows
from plantrc.flashing.bundle import board_files
from plantrc.rig.compiling import compile_rig
from plantrc.rig.loading import parse_rig, reference_rig_text
from plantrc.schedule.compiling import compile_schedule
from plantrc.schedule.model import Row, Schedule
from plantrc_protocol import messages
from support import DAY, MIDNIGHT_MS, OUTPUTS, ROOT, find_micropython, setpoints

STEPS = 50_000
STEP_MS = 52_000
PERIOD_MS = 2500
VISIT_INTERVAL_MS = 40_000
MPY_VERSION = 6
# Where the newest rows lie in their block differs from spell to spell.
HEAP_SLACK_BYTES = 1024


def flash_image(steps):
    text = reference_rig_text(f"{PERIOD_MS}ms")
    rig = parse_rig(text, "the reference rig")
    rows = [
        Row(step * STEP_MS, setpoints(step % 33, 15 + step % 11, 55 + step % 13)) for step in range(steps)
    ]
    table = compile_schedule(Schedule(OUTPUTS, [*rows, Row(steps * STEP_MS, action="end")]), rig)
    chip = FlashChip()
    littlefs = chip.open_littlefs()
    littlefs.mount()
    for name, content in (
        board_files(compile_rig(rig, text), text, MPY_VERSION) | {"schedule.bin": table}
    ).items():
        if "/" in name:
            littlefs.makedirs(name.rpartition("/")[0], exist_ok=True)
        with littlefs.open(name, "wb") as file:
            file.write(content)
    return chip.data


def soak(micropython, folder, spells, spell_ms, steps=STEPS):
    """The host is away every other spell. For each: samples so far, the coarsest row, and the heap in use."""
    (folder / "flash.img").write_bytes(flash_image(steps))
    script = ROOT / "tests" / "campaign" / "soak_board.py"
    with subprocess.Popen(
        [
            micropython,
            "-X",
            "heapsize=200K",
            script,
            folder / "flash.img",
        ],
        env={"MICROPYPATH": str(ROOT / "tests" / "micropython")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as board:

        def tell(line):
            board.stdin.write(line)
            board.stdin.flush()
            said = b""
            while (answer := board.stdout.readline()) != b".\n":
                assert answer, said.decode()
                said += answer
            return said

        tell(b"")
        client = client_on(Cable(lambda kind, frame: tell(frame)))
        client.connection.request(
            messages.START, bytes(8), bytes.fromhex(client.status().schedule.sha256), MIDNIGHT_MS
        )
        seq, results = 0, []
        for spell in range(spells):
            visits, span = spell_ms // VISIT_INTERVAL_MS if spell % 2 else 1, 1
            for _ in range(visits):
                tell(b"%d\n" % (spell_ms // visits))
                seq, span = max((seq, span), fetch_and_check(client, seq))
            # The collector takes any word that looks like an address for one, so a dead object can outlast
            # a collection by chance. What has leaked is still there after more work.
            first_bytes = int(tell(b"heap\n"))
            tell(b"%d\n" % VISIT_INTERVAL_MS)
            seq, _ = fetch_and_check(client, seq)
            results.append((seq, span, min(first_bytes, int(tell(b"heap\n")))))
    return results


def fetch_and_check(client, seq):
    """No sample is missing, and each has its step's lamps. Returns the next seq and the coarsest span."""
    blocks, progress = [], messages.MORE_WAITING
    while progress == messages.MORE_WAITING:
        progress, found = client.fetch("00" * 8, blocks[-1].end_seq if blocks else seq, seq)
        blocks += found
    rows, end_seq = unpack_rows(blocks, client.description.field_types), blocks[-1].end_seq
    assert rows.seq[0] == seq and (np.diff(np.r_[rows.seq, end_seq]) == rows.span).all(), (
        "samples are missing"
    )
    lamps = np.add.reduceat(np.arange(seq, end_seq) * PERIOD_MS // STEP_MS % 33, rows.seq - seq) / rows.span
    assert (abs(rows.values[len(client.description.channels)] - lamps) <= np.log2(rows.span)).all()
    assert not rows.values[-1].any(), "the board tripped"
    client.fetch("00" * 8, end_seq, end_seq)
    return end_seq, int(rows.span.max())


def heap_growth_bytes(spells):
    """From the end of the second spell, by when every path has been taken once."""
    return max(spell[2] for spell in spells[2:]) - max(spell[2] for spell in spells[:2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = soak(find_micropython(), Path(scratch), 10, 3 * DAY)
    print("| Samples | Days | Coarsest row | Heap in use, bytes |\n|---|---|---|---|")
    for samples, span, heap_bytes in results:
        print(f"| {samples:,} | {samples * PERIOD_MS / DAY:.1f} | {span} | {heap_bytes:,} |")
    sys.exit(heap_growth_bytes(results) > HEAP_SLACK_BYTES)
