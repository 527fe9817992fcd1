"""Which columns are the state, the inputs and the targets: from names, globs or a run's roles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum
from fnmatch import fnmatchcase

from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.run.manifest import Role

TASK_KINDS = ("targets", "inputs")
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


def list_names(names: Collection[str]) -> str:
    hidden = len(names) - _MOST_NAMES_LISTED
    return ", ".join(list(names)[:_MOST_NAMES_LISTED]) + (f" and {hidden} more" if hidden > 0 else "")


def match_columns(data: Dataset, pattern: str, option: str) -> list[str]:
    """The columns that a name or a glob stands for: at least one."""
    if pattern in data.columns:
        return [pattern]
    folded = pattern.casefold()
    alike = [name for name in data.columns if name.casefold() == folded]
    if len(alike) == 1:
        return alike
    matches = [name for name in data.columns if fnmatchcase(name, pattern)]
    if not matches and not alike:
        matches = [name for name in data.columns if fnmatchcase(name.casefold(), folded)]
    if matches:
        return matches
    by_folded_name = {name.casefold(): name for name in data.columns}
    close = alike or [by_folded_name[name] for name in get_close_matches(folded, by_folded_name)]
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
            raise PlantrcError(f"--tasks takes {' and '.join(TASK_KINDS)}, not {kind!r}")
    state_claims = _claims(data, state, "state", reserved)
    input_claims = _claims(data, inputs, "input", reserved)
    target_claims = _claims(data, targets, "target", reserved)
    if not state_claims:
        raise PlantrcError(
            f"{data.source} does not say which columns are the plant's state; name them with --state "
            f"(a glob will do). It has {list_names(data.columns)}"
        )
    if not (input_claims or target_claims or any(column.role for column in data.columns.values())):
        others = (name for name in data.columns if name not in state_claims and name not in reserved)
        target_claims = dict.fromkeys(others, _Claim.DEFAULT)

    notices = _prevent_leaks(state_claims, target_claims, "target")
    notices += _prevent_leaks(state_claims, input_claims, "input")
    if not state_claims:
        raise PlantrcError("every state column is also a target or an input; name others with --state")

    of_kind = {"targets": target_claims, "inputs": input_claims}
    kinds = as_list(tasks) or (["targets"] if targets else TASK_KINDS)
    scored = tuple(dict.fromkeys(name for kind in kinds for name in of_kind[kind]))
    if not scored:
        options = " or ".join(f"--{kind.removesuffix('s')}" for kind in kinds)
        raise PlantrcError(f"{data.source} has no {' or '.join(kinds)} to score; name some with {options}")
    return Selection(tuple(state_claims), tuple(input_claims), tuple(target_claims), scored, tuple(notices))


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


def _prevent_leaks(state: dict[str, _Claim], others: dict[str, _Claim], role: Role) -> list[str]:
    """Take each column that is in both from the weaker claim, and say so."""
    notices = []
    for name in [name for name in state if name in others]:
        if state[name] == others[name]:
            raise PlantrcError(
                f"{name} is both state and {role}, so the readout would be given the answer; "
                f"take it out of --state or --{role}"
            )
        if state[name] < others[name]:
            del state[name]
            notices.append(f"{name} is left out of the state, as it is one of the {role}s.")
        else:
            del others[name]
            notices.append(f"{name} is left out of the {role}s, as it is part of the state.")
    return notices
