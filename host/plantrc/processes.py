"""Worker processes that end without a traceback when the work is interrupted or they are killed."""

import signal
import threading
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from plantrc.errors import PlantrcError


def start_in_processes(parallel: Any, tasks: Iterable[Any]) -> Generator[Any, None, None]:
    """Call a `joblib.Parallel` that returns a generator. Dropping that generator ends the workers.

    A terminal sends Ctrl-C to the workers too, and each would print a traceback. They ignore it if this
    process does while it starts them.
    """
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")  # that were cancelled
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        results: Generator[Any, None, None] = parallel(tasks)
    return results


@contextmanager
def naming_killed_workers(advice: str) -> Iterator[None]:
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    try:
        yield
    except TerminatedWorkerError as error:
        raise PlantrcError(f"a worker was killed, perhaps for lack of memory; {advice}") from error
