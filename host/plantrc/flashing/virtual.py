"""Giving a virtual board another rig. Its firmware is always this plantrc's own."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from plantrc.board.client import BoardClient, connect
from plantrc.files import lock_folder, write_text
from plantrc.flashing.bundle import RIG_CONFIG_NAME, RIG_SOURCE_NAME
from plantrc.flashing.installing import is_rig_bound
from plantrc.sim.virtual_board import VirtualBoard


def install_virtual(folder: Path, rig_text: str, clear: Callable[[BoardClient], None]) -> tuple[str, int]:
    """Returns the rig as the board has it, with the virtual instruments, and how many files differed."""
    with tempfile.TemporaryDirectory() as model:
        VirtualBoard(model, rig_text=rig_text).cut_power()
        wanted = {name: Path(model, name).read_text("utf-8") for name in (RIG_SOURCE_NAME, RIG_CONFIG_NAME)}
    if not folder.exists():
        VirtualBoard(folder, rig_text=rig_text).cut_power()
    with connect(f"sim:{folder}") as board:
        clear(board)
    with lock_folder(folder, f"the virtual board in {folder} is in use by another plantrc command"):
        changed = [name for name, text in wanted.items() if (folder / name).read_text("utf-8") != text]
        for path in folder.iterdir():
            if RIG_SOURCE_NAME in changed and is_rig_bound(path.name):
                path.unlink()
        for name in changed:
            write_text(folder / name, wanted[name])
    return wanted[RIG_SOURCE_NAME], len(changed)
