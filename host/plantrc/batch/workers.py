"""Where work is done: in this process, on the machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from plantrc.errors import PlantrcError
from plantrc.extras import require_extra
from plantrc.processes import naming_killed_workers, start_in_processes
from plantrc_protocol import RELEASE

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_TIMEOUT_S = 10
# Results wait on the cluster until their turn, so only this many for each of its threads are asked for.
_AHEAD_PER_THREAD, _LEAST_AHEAD = 4, 64


@dataclass(frozen=True)
class Workers:
    """Up to `jobs` local processes, by default one a core; or the Dask `scheduler` at that address."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and (self.jobs < 1 or self.scheduler):
            raise PlantrcError("give either --scheduler, or --jobs with a number from 1 up")

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """The results in the order of the items."""
        waiting: dict[int, Result] = {}
        wanted = 0
        for index, result in self.as_done(work, items):
            waiting[index] = result
            while wanted in waiting:
                yield waiting.pop(wanted)
                wanted += 1

    def as_done(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[int, Result]]:
        """Each result as soon as it is there, after its item's index."""
        if self.scheduler and items:
            return _on_cluster(self.scheduler, work, items)
        if len(items) < 2 or self.jobs == 1:
            return enumerate(map(work, items))
        return _on_cores(self.jobs, work, items)


def _numbered(work: Callable[[Item], Result], release: str, index: int, item: Item) -> tuple[int, Result]:
    if release != RELEASE:
        raise PlantrcError(f"a worker has plantrc {RELEASE}, and this is {release}; install the same on all")
    return index, work(item)


def _on_cores(jobs: int | None, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Any]:
    from joblib import Parallel, cpu_count, delayed

    parallel = Parallel(min(jobs or cpu_count(), len(items)), return_as="generator_unordered", batch_size=1)
    with naming_killed_workers("try fewer --jobs"):
        yield from start_in_processes(
            parallel, (delayed(_numbered)(work, RELEASE, *each) for each in enumerate(items))
        )


def _on_cluster(address: str, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Any]:
    """The scheduler gives the tasks of a worker that dies to another."""
    require_extra("cluster", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PlantrcError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        # A task of its own, so that a large plan travels once, and can be made again if it is lost.
        shared = client.submit(partial, work, pure=False)
        futures = (client.submit(_numbered, shared, RELEASE, *each, pure=False) for each in enumerate(items))
        n_ahead = max(_AHEAD_PER_THREAD * sum(client.nthreads().values()), _LEAST_AHEAD)
        running = distributed.as_completed(
            [f for _, f in zip(range(n_ahead), futures, strict=False)], loop=client.loop
        )
        for future in running:
            try:
                yield future.result()
            except distributed.KilledWorker as error:
                raise PlantrcError(
                    "the same task has killed several Dask workers; they may have too little memory"
                ) from error
            except distributed.CancelledError as error:
                raise PlantrcError(f"the Dask scheduler at {address} dropped the work: {error}") from error
            future.release()
            if (following := next(futures, None)) is not None:
                running.add(following)
