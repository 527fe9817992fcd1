"""click's completion, mended for values such as `last:0.25`, `--port=sim`, `targets,narma` and `Air temp`."""

import shlex
from typing import Any

from click.shell_completion import (
    BashComplete,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

_BREAKS = (":", "=")


class _Bash(BashComplete):
    """bash cuts words at each `:` and `=`, and replaces only what follows the last."""

    _kept = ""

    def get_completion_args(self) -> tuple[list[str], str]:
        pieces, last = super().get_completion_args()
        words: list[str] = []
        for before, piece in zip(["", *pieces], [*pieces, last], strict=True):
            if words and (piece in _BREAKS or (piece and before in _BREAKS)):
                words[-1] += piece
            else:
                words.append(piece)
        *args, typed = words
        value = typed.partition("=")[2] if typed.startswith("-") else typed
        self._kept = value if last in _BREAKS else value.removesuffix(last)
        return args, typed

    def format_completion(self, item: Any) -> str:
        return f"{item.type},{shlex.quote(item.value.removeprefix(self._kept))}"


class _WholeWord(ShellComplete):
    """For a shell that replaces the whole of `--port=si`, where click offers only the value."""

    def get_completions(self, args: list[str], incomplete: str) -> list[Any]:
        items = super().get_completions(args, incomplete)
        flag, equals, _ = incomplete.partition("=")
        if flag.startswith("-") and equals:
            for item in items:
                item.value = f"{flag}={item.value}"
        return items


class _Zsh(_WholeWord, ZshComplete):
    pass


class _Fish(_WholeWord, FishComplete):
    source_template = FishComplete.source_template.replace('string split ","', 'string split --max 1 ","')


def mend_completion() -> None:
    for shell in (_Bash, _Zsh, _Fish):
        add_completion_class(shell)
