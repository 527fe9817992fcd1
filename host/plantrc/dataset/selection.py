"""Which columns are the state, the inputs and the targets: from names, globs or a run's roles."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum
from fnmatch import fnmatchcase

from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.run.columns import BOOKKEEPING_COLUMNS, RESERVED_PREFIXES
from plantrc.run.manifest import Role

MEASURED_KINDS = ("targets", "inputs")
BENCHMARK_KINDS = ("delay", "polynomial", "narma")
TASK_KINDS = (*MEASURED_KINDS, *BENCHMARK_KINDS)
# Counters, parts of the date, flags and splits, which nobody means by "all other columns".
_BOOKKEEPING_NAME = re.compile(
    r"#|(.*_)?record|rec(no|nbr)?|obs|ftime|index|id|row|sample|unnamed: \d+|__index_level_\d+__"
    r"|year|month|day|doy|hour|minute|second|elapsed.*|fold|split|train_val_test_split\d*"
    r"|di\d*_\d+|(.*_)?(flag|qc)",
    re.IGNORECASE,
)
_MOST_NAMES_LISTED = 60


@dataclass(frozen=True)
class Selection:
    """`tasks` are the columns to score, in order: targets, inputs or both."""

    state: tuple[str, ...]
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    tasks: tuple[str, ...]
    notices: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """Every column in use, once."""
        return tuple(dict.fromkeys((*self.state, *self.inputs, *self.tasks)))


class _Claim(IntEnum):
    """How firmly a column was asked for. The firmer claim wins a column that two options match."""

    DEFAULT = 0
    GLOB = 1
    NAME = 2


def as_list(patterns: str | Sequence[str]) -> list[str]:
    """A lone string is one pattern, not a sequence of letters."""
    return [patterns] if isinstance(patterns, str) else list(patterns)


def list_names(names: Collection[str], most: int = _MOST_NAMES_LISTED) -> str:
    hidden = len(names) - most
    return ", ".join(list(names)[:most]) + (f" and {hidden} more" if hidden > 0 else "")


def is_bookkeeping(name: str) -> bool:
    return (
        name in BOOKKEEPING_COLUMNS
        or name.startswith(RESERVED_PREFIXES)
        or bool(_BOOKKEEPING_NAME.fullmatch(name))
    )


def find_columns(data: Dataset, pattern: str) -> list[str]:
    """The columns that a name or a glob stands for. Letter case counts only where it settles something."""
    if pattern in data.columns:
        return [pattern]
    if len(alike := _alike(data, pattern)) == 1:
        return alike
    matches = [name for name in data.columns if fnmatchcase(name, pattern)]
    if matches or alike:
        return matches
    return [name for name in data.columns if fnmatchcase(name.casefold(), pattern.casefold())]


def match_columns(data: Dataset, pattern: str, option: str) -> list[str]:
    """`find_columns`, or an error that names `option` if there are none."""
    if matches := find_columns(data, pattern):
        return matches
    by_folded_name = {name.casefold(): name for name in data.columns}
    close = _alike(data, pattern) or [
        by_folded_name[name] for name in get_close_matches(pattern.casefold(), by_folded_name)
    ]
    hint = f"did you mean {' or '.join(close)}?" if close else f"it has {list_names(data.columns)}"
    if pattern in data.other_columns:
        hint = "it must hold numbers, or true and false"
    raise PlantrcError(f"{option} {pattern!r} matches no numeric column of {data.source}; {hint}")


def select_columns(
    data: Dataset,
    state: Sequence[str] = (),
    inputs: Sequence[str] = (),
    targets: Sequence[str] = (),
    tasks: Sequence[str] = (),
    reserved: Collection[str] = (),
) -> Selection:
    """Resolve the column options. `reserved` columns describe the split, so only a full name selects one."""
    for kind in as_list(tasks):
        if kind not in TASK_KINDS:
            raise PlantrcError(f"--tasks takes {', '.join(TASK_KINDS)}, not {kind!r}")
    state_claims = _claims(data, state, "state", reserved)
    input_claims = _claims(data, inputs, "input", reserved)
    target_claims = _claims(data, targets, "target", reserved)
    if not state_claims:
        raise PlantrcError(
            f"{data.source} does not say which columns are the plant's state; name them with --state "
            f"(a glob will do). It has {list_names(data.columns)}"
        )
    notices = []
    if not (input_claims or target_claims or any(column.role for column in data.columns.values())):
        others = [name for name in data.columns if name not in state_claims and name not in reserved]
        others = [name for name in others if name not in data.copies]
        target_claims = {name: _Claim.DEFAULT for name in others if not is_bookkeeping(name)}
        if skipped := [name for name in others if name not in target_claims]:
            notices.append(f"Not scored, as bookkeeping: {list_names(skipped)}. --target overrides that.")

    notices += _prevent_leaks(data, state_claims, target_claims, "target")
    notices += _prevent_leaks(data, state_claims, input_claims, "input")
    if not state_claims:
        raise PlantrcError("every state column is also a target or an input; name others with --state")

    # An input that is a target under another name goes by the target's, and so is no baseline for it.
    target_of = {data.copies.get(name, name): name for name in target_claims}
    input_claims = {
        target_of.get(data.copies.get(name, name), name): claim for name, claim in input_claims.items()
    }
    of_kind = {"targets": target_claims, "inputs": input_claims}
    kinds = as_list(tasks) or (["targets"] if targets else MEASURED_KINDS)
    scored = tuple(dict.fromkeys(name for kind in kinds for name in of_kind.get(kind, ())))
    if not scored and set(kinds) <= set(MEASURED_KINDS):
        options = " or ".join(f"--{kind.removesuffix('s')}" for kind in kinds)
        raise PlantrcError(f"{data.source} has no {' or '.join(kinds)} to score; name some with {options}")
    return Selection(tuple(state_claims), tuple(input_claims), tuple(target_claims), scored, tuple(notices))


def columns_by_role(
    data: Dataset, state: Sequence[str] = (), inputs: Sequence[str] = (), targets: Sequence[str] = ()
) -> dict[Role, tuple[str, ...]]:
    """The columns that the options or a run's roles name, where no role has to be filled."""
    options: dict[Role, Sequence[str]] = {"state": state, "input": inputs, "target": targets}
    return {role: tuple(_claims(data, patterns, role, ())) for role, patterns in options.items()}


def _alike(data: Dataset, pattern: str) -> list[str]:
    folded = pattern.casefold()
    return [name for name in data.columns if name.casefold() == folded]


def _claims(
    data: Dataset, patterns: Sequence[str], role: Role, reserved: Collection[str]
) -> dict[str, _Claim]:
    with_role = [name for name, column in data.columns.items() if column.role == role]
    if not patterns:
        return {name: _Claim.DEFAULT for name in with_role if name not in reserved}
    claims: dict[str, _Claim] = {}
    for pattern in as_list(patterns):
        matches = match_columns(data, pattern, f"--{role}")
        if matches[0].casefold() == pattern.casefold():
            claims[matches[0]] = _Claim.NAME
            continue
        # In a run, `leaf*` means the clips, not their raw counts and thermometers as well.
        for name in [name for name in matches if name in with_role] or matches:
            if name not in reserved:
                claims.setdefault(name, _Claim.GLOB)
    return claims


def _prevent_leaks(
    data: Dataset, state: dict[str, _Claim], others: dict[str, _Claim], role: Role
) -> list[str]:
    """Take each column that is in both from the weaker claim, and say so. A copy counts as its original."""
    notices = []
    by_original: dict[str, list[str]] = {}
    for name in state:
        by_original.setdefault(data.copies.get(name, name), []).append(name)
    for other, name in [(o, name) for o in others for name in by_original.get(data.copies.get(o, o), ())]:
        if name not in state or other not in others:
            continue
        if state[name] == others[other]:
            raise PlantrcError(
                f"{name} is both state and {role}{f' (as {other})' * (other != name)}, so the readout "
                f"would be given the answer; take it out of --state or --{role}"
            )
        if state[name] < others[other]:
            del state[name]
            notices.append(f"{name} is left out of the state, as it is one of the {role}s.")
        else:
            del others[other]
            notices.append(f"{other} is left out of the {role}s, as it is part of the state.")
    return notices
