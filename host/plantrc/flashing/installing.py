"""Making a board's files match a bundle, so that an interruption at any moment can be repaired."""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import PurePosixPath

from plantrc.errors import PlantrcError
from plantrc.flashing.bundle import MAIN_NAME, PACKAGES, RIG_SOURCE_NAME
from plantrc.flashing.prompt import Prompt

Progress = Callable[[int, int], None]

OTHER_MAIN_NAME = "main-before-plantrc.py"
_STATE_NAME = "state.json"
_JOURNAL_PREFIX = "journal"
# These mean nothing under another rig. The safety state stays, or a flash could repeat a day's watering.
_RIG_BOUND_PREFIXES = (_STATE_NAME, _JOURNAL_PREFIX, "schedule.bin", "readout.json")
_PROMPT_NAME = "to-prompt"
_STAGED = ".staged"
# For the folders, and for the blocks that littlefs needs while it writes.
_SPARE_BLOCKS = 10


def is_rig_bound(name: str) -> bool:
    return name.startswith(_RIG_BOUND_PREFIXES)


def install(prompt: Prompt, bundle: dict[str, bytes], discard: bool, on_progress: Progress) -> int:
    """Returns how many files differed. They are copied beside the old ones, checked, and then renamed."""
    if prompt.is_on_fat():
        raise PlantrcError(
            "the board's files are on FAT, where a power cut can end an experiment; copy off what you need, "
            "erase its whole flash and install a stock MicroPython image, which makes littlefs"
        )
    names = prompt.names()
    ours = [name for name in names if name.removesuffix(_STAGED) in bundle]
    ours += [path for package in PACKAGES if package in names for path in prompt.paths_under(package)]
    present = prompt.hashes(ours)
    wanted = {path: sha256(content).hexdigest() for path, content in bundle.items()}
    changed = [path for path in bundle if present.get(path) != wanted[path]]
    staged = {path + _STAGED: path for path in changed}
    obsolete = [path for path in present if path not in bundle and path not in staged]
    obsolete += [name for name in names if name == _PROMPT_NAME]
    if RIG_SOURCE_NAME in changed:
        if _STATE_NAME in names and not discard:
            _refuse_if_samples_wait(prompt.read(_STATE_NAME), names)
        obsolete += filter(is_rig_bound, names)
    if MAIN_NAME in changed and MAIN_NAME in present and PACKAGES[0].encode() not in prompt.read(MAIN_NAME):
        prompt.rearrange(rename=[(MAIN_NAME, OTHER_MAIN_NAME)])
        del present[MAIN_NAME]
    # Without main.py, half-changed firmware never runs. So it is the first to go, and the last to come.
    leaving = [MAIN_NAME] if MAIN_NAME in present and (changed or obsolete) else []
    if leaving:
        staged[MAIN_NAME + _STAGED] = staged.pop(MAIN_NAME + _STAGED, MAIN_NAME)
    leaving += [path for path in obsolete if path not in staged]

    to_copy = {name: bundle[path] for name, path in staged.items() if present.get(name) != wanted[path]}
    if _missing_bytes(prompt, to_copy):
        prompt.rearrange(remove=leaving + [path for path in changed if path in present and path != MAIN_NAME])
        leaving = []
        if missing_bytes := _missing_bytes(prompt, to_copy):
            raise PlantrcError(
                f"the board's flash lacks {missing_bytes // 1024} KiB for the firmware; "
                "delete other files from it (mpremote ls, mpremote rm) and flash again"
            )
    _copy(prompt, to_copy, on_progress)
    for name, digest in prompt.hashes(to_copy).items():
        if digest != wanted[staged[name]]:
            raise PlantrcError(f"{staged[name]} does not match its hash on the board; flash again")
    prompt.rearrange(leaving, staged.items())
    return len(changed)


def _refuse_if_samples_wait(state: bytes, names: list[str]) -> None:
    try:
        experiment = json.loads(state)["experiment"]
        waiting = experiment and (experiment["running"] or experiment["stored_seq"] < experiment["next_seq"])
        holder = experiment and f"experiment {experiment['id']}"
    except (ValueError, KeyError, TypeError):  # the firmware can still rescue the journal
        waiting, holder = any(name.startswith(_JOURNAL_PREFIX) for name in names), "a journal"
    if waiting:
        raise PlantrcError(
            f"the board holds {holder}, whose samples another rig could not read. "
            "Fetch them with plantrc record (if the firmware does not answer, first flash the rig that "
            "they were taken with), or add --discard to lose them"
        )


def _missing_bytes(prompt: Prompt, contents: dict[str, bytes]) -> int:
    free_bytes, block_bytes = prompt.room_bytes()
    blocks = sum(len(content) // block_bytes + 1 for content in contents.values())
    return max((blocks + _SPARE_BLOCKS) * block_bytes - free_bytes, 0) if contents else 0


def _copy(prompt: Prompt, contents: dict[str, bytes], on_progress: Progress) -> None:
    for folder in sorted({str(parent) for path in contents for parent in PurePosixPath(path).parents[:-1]}):
        prompt.make_folder(folder)
    done_bytes, total_bytes = 0, sum(map(len, contents.values()))
    for path, content in contents.items():
        prompt.write(path, content)
        done_bytes += len(content)
        on_progress(done_bytes, total_bytes)
