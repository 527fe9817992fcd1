"""click's completion for bash, mended for values such as `last:0.25`, `--port=sim` and `Air temp`."""

import shlex
from typing import Any

from click.shell_completion import BashComplete

_BREAKS = (":", "=")


class WholeWordBashComplete(BashComplete):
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
