"""The one progress bar: on stderr, only on a terminal, and only once the work has taken a moment."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_S = 0.5
_KEY = "plantrc.progress"


@contextmanager
def working(description: str | None) -> Iterator[None]:
    """Show a bar that pulses, and that `counting` can fill."""
    if not description or not sys.stderr.isatty():
        yield
        return
    bar, shared = _make_bar(description), click.get_current_context().meta
    shared[_KEY] = bar
    appearance = Timer(_DELAY_S, bar.start)
    appearance.start()
    try:
        yield
    finally:
        appearance.cancel()
        appearance.join()
        bar.stop()
        del shared[_KEY]


def counting(description: str) -> Callable[[int, int], None]:
    """A function of (steps done, steps in all). After the last step the bar pulses again."""
    bar: Progress | None = click.get_current_context().meta.get(_KEY)

    def show(done: int, total: int) -> None:
        if bar:
            pulsing, filling = bar.task_ids
            bar.update(pulsing, visible=done >= total)
            bar.update(filling, visible=done < total, description=description, completed=done, total=total)

    return show


def _make_bar(description: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(24),
        TaskProgressColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
        disable=not console.is_interactive,
    )
    bar.add_task(description, total=None)
    bar.add_task(description, visible=False)
    return bar
