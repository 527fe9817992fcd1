"""From a board in any state to one that runs this firmware with a given rig."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from plantrc.board.client import BoardClient, connect
from plantrc.board.ports import LinkError, find_port, sim_folder, usb_ports
from plantrc.board.status import is_schedule_recorded
from plantrc.errors import PlantrcError
from plantrc.experiment import Notify, discard_samples, make_way
from plantrc.flashing import uf2 as bootsel
from plantrc.flashing.bundle import board_files
from plantrc.flashing.checkup import find_faults
from plantrc.flashing.installing import OTHER_MAIN_NAME, Progress, install
from plantrc.flashing.prompt import Prompt
from plantrc.flashing.restarts import PATIENCE_S, follow, keep_trying
from plantrc.rig.compiling import compile_rig
from plantrc.rig.loading import checked_rig_text, parse_rig
from plantrc_protocol import RELEASE

T = TypeVar("T")

_COPY_TRIES = 3


class _BoardIsVirtual(PlantrcError):
    """It has no prompt to leave the firmware for."""


@dataclass(frozen=True)
class Flashed:
    """`micropython` is None for a virtual board. `faults` names chips that do not answer, and the like."""

    port: str
    board_id: str
    firmware: str
    micropython: str | None
    rig: str
    changed_files: int
    has_schedule: bool
    free_bytes: int
    faults: list[str]


def flash(
    rig: Path | str,
    port: str | None = None,
    *,
    uf2: Path | str | None = None,
    drive: Path | str | None = None,
    replace: bool = False,
    discard: bool = False,
    notify: Notify = print,
    on_progress: Progress = lambda done_bytes, total_bytes: None,
) -> Flashed:
    """Put the firmware and a rig on a board, restart it, and check that it answers with both.

    `uf2` is a MicroPython image to install first, on the Pico at `drive` or the one that is found.
    A running experiment is ended only with `replace`. Unrecorded samples are a reason to refuse, unless
    `discard` gives them up, or `replace` saves them to a folder in the working directory.

    Left out, `port` is that of the one attached board. `notify` is told what to do or know meanwhile, and
    `on_progress` the bytes copied and their total.
    """
    rig_text = checked_rig_text(Path(rig))
    config = compile_rig(parse_rig(rig_text, str(rig)), rig_text)
    if drive and not uf2:
        raise PlantrcError("--drive says where to put a MicroPython image; name the image with --uf2")

    def clear(board: BoardClient) -> None:
        _end_experiment(board, replace, discard, notify)

    if port and (folder := sim_folder(port)):
        from plantrc.flashing.virtual import install_virtual  # the simulator is slow to import

        rig_text, changed_files = install_virtual(folder, rig_text, clear)
        return _confirm(port, rig_text, None, changed_files)
    if uf2:
        image = bootsel.read_image(Path(uf2))
        port = _install_micropython(image, port, Path(drive) if drive else None, clear, replace, notify)
    elif not port and (waiting := bootsel.find_drive()):
        raise PlantrcError(f"the Pico at {waiting} is in BOOTSEL mode; give it MicroPython with --uf2 FILE")
    find = follow(port or find_port())
    try:
        _leave_firmware(find(), clear, replace)
    except _BoardIsVirtual:
        from plantrc.sim.bench import with_gas_exchange

        # `plantrc sim` cannot be rewired while it runs, but it may have this rig already.
        rig_text = with_gas_exchange(rig_text)
        with connect(port) as board:
            if board.rig_text != rig_text:
                raise
            clear(board)
        return _confirm(find(), rig_text, None, 0)

    for tries_left in reversed(range(_COPY_TRIES)):
        with closing(_reach_prompt(find, notify)) as prompt:
            try:
                interpreter, had_other_main = prompt.interpreter(), OTHER_MAIN_NAME in prompt.names()
                bundle = board_files(config, rig_text, interpreter.mpy_version)
                changed_files = install(prompt, bundle, discard, on_progress)
                if not had_other_main and OTHER_MAIN_NAME in prompt.names():
                    notify(f"The board's own main.py is kept there as {OTHER_MAIN_NAME}.")
                break
            except LinkError as error:
                # Another program's watchdog, perhaps. What was copied stays, so each try gets further.
                if not tries_left:
                    raise PlantrcError(f"{error}; flash again to finish") from error
            finally:
                with suppress(LinkError):
                    prompt.restart()  # also after a failure: the old firmware then looks after the plant
    return keep_trying(lambda: _confirm(find(), rig_text, interpreter.version, changed_files))


def _end_experiment(board: BoardClient, replace: bool, discard: bool, notify: Notify) -> None:
    status = board.status()
    experiment = status.experiment
    if experiment and discard and (replace or not experiment.running):
        discard_samples(board)
    elif experiment and not (replace or experiment.running) and experiment.stored_seq < experiment.next_seq:
        are_extra = is_schedule_recorded(status, board.description.sample_period_ms)
        advice = (
            ", all from after its schedule's end;"
            if are_extra
            else "; fetch them with plantrc record RUN, or"
        )
        raise PlantrcError(
            f"the board holds unrecorded samples of experiment {experiment.id}{advice} add --replace to save "
            "them to a new folder, or --discard to lose them"
        )
    make_way(board, replace, notify)


def _install_micropython(
    image: bootsel.Image,
    port: str | None,
    drive: Path | None,
    clear: Callable[[BoardClient], None],
    replace: bool,
    notify: Notify,
) -> str:
    """Returns the port at which it then appears. The board's files outlast this."""
    drive = drive or bootsel.find_drive()
    if drive is None:
        if not port and not usb_ports():
            raise PlantrcError(
                "no Pico in BOOTSEL mode is attached: hold its button while plugging it in, "
                "and name its drive with --drive if that is not found"
            )
        find = follow(port or find_port())
        _leave_firmware(find(), clear, replace)
        with closing(_reach_prompt(find, notify)) as prompt:
            prompt.restart(into_bootloader=True)
        drive = keep_trying(lambda: _found(bootsel.find_drive(), "no drive appeared; name it with --drive"))
    others = {found.device for found in usb_ports()}
    notify(f"Installing {image.path.name} on the Pico at {drive}.")
    bootsel.write_image(image, drive)

    def new_port() -> str:
        appeared = [found.device for found in usb_ports() if found.device not in others]
        ours = _found(port or next(iter(appeared), None), f"{image.path} did not start; is it MicroPython?")
        with connect(ours):
            return ours

    return keep_trying(new_port)


def _leave_firmware(port: str, clear: Callable[[BoardClient], None], replace: bool) -> None:
    with connect(port) as board:
        try:
            simulation, experiment = board.description.simulation, board.status().experiment
        except LinkError:
            return  # bare MicroPython, another program, or firmware that does not boot
        except (PlantrcError, ValidationError) as error:
            if replace:
                return
            raise PlantrcError(
                "the board has another release's firmware, which may be running an experiment; "
                "stop and record it with that release, and add --replace"
            ) from error
        if simulation:
            busy = f", and experiment {experiment.id} is running" if experiment and experiment.running else ""
            raise _BoardIsVirtual(
                f"{port} is a virtual board{busy}; end plantrc sim, and flash its folder with --port sim:DIR"
            )
        clear(board)
        with suppress(LinkError):  # the answer can be lost in the restart
            board.leave_to_prompt()


def _reach_prompt(find: Callable[[], str], notify: Notify) -> Prompt:
    with suppress(LinkError):
        return keep_trying(lambda: Prompt(find()), PATIENCE_S / 3)
    notify("No prompt yet. Reset the board or cycle its power now: Ctrl-C works for 2 s after a boot.")
    return keep_trying(lambda: Prompt(find()))


def _confirm(port: str, rig_text: str, micropython: str | None, changed_files: int) -> Flashed:
    with connect(port) as board:
        description = board.description
        if description.firmware != RELEASE or board.rig_text != rig_text:
            raise PlantrcError(f"the board at {port} answers with other firmware or another rig; flash again")
        board.give_time()  # the holding programme needs the time of day
        status = board.status()
        return Flashed(
            port=port,
            board_id=description.board_id,
            firmware=description.firmware,
            micropython=micropython,
            rig=board.rig.name,
            changed_files=changed_files,
            has_schedule=status.schedule is not None,
            free_bytes=status.free_bytes,
            faults=list(find_faults(board)),
        )


def _found(thing: T | None, otherwise: str) -> T:
    if thing is None:
        raise LinkError(otherwise)
    return thing
