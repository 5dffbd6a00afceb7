"""Workers for `n_jobs`: threads, or the Dask cluster under `joblib.parallel_config(backend="dask")`."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, closing
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

# function(shared, item, stop): compiled loops poll stop[0] and give up once it is set.
Job = Callable[[Any, Any, NDArray[np.int32]], Any]

POLL_SECONDS = 0.05
# A shorter column spends much of its time in Python, where threads only take turns.
LONG_COLUMN = 50_000


def stop_flag() -> NDArray[np.int32]:
    return np.zeros(1, np.int32)


def check_n_jobs(n_jobs: object) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a positive number of workers, or -1 for all; got {n_jobs!r}")


class Threads:
    """Runs jobs off the main thread, which stays free to notice Ctrl-C."""

    job_seconds = 0.01  # A job this long makes the cost of handing it over negligible.

    def __init__(self, shared: Any, size: int) -> None:
        self.size = size
        self._shared = shared
        self._stop = stop_flag()
        self._executor = futures.ThreadPoolExecutor(size)

    def submit(self, function: Job, item: Any) -> Any:
        return self._executor.submit(function, self._shared, item, self._stop)

    def wait(self, pending: Iterable[Any]) -> None:
        """Returns when one of the futures is done, or after a short while."""
        futures.wait(list(pending), POLL_SECONDS, futures.FIRST_COMPLETED)

    def interrupt(self) -> None:
        """Asks every job, running or not, to return at once."""
        self._stop[0] = 1

    def close(self) -> None:
        self.interrupt()
        self._executor.shutdown(cancel_futures=True)


def on_a_worker() -> bool:
    """A job there, such as a fold, would hold the thread that its own jobs wait for."""
    try:
        return sys.modules["distributed"].get_worker() is not None
    except ValueError:
        return False


def dask_client() -> Any:
    # Nobody can have chosen a backend without importing joblib.
    if "joblib" not in sys.modules:
        return None
    backend, _ = sys.modules["joblib"].parallel.get_active_backend()
    return (
        backend.client if type(backend).__name__ == "DaskDistributedBackend" and not on_a_worker() else None
    )


def configured_jobs(n_jobs: int | None) -> int:
    """None stands for what `joblib.parallel_config` says, or else 1."""
    check_n_jobs(n_jobs)
    if n_jobs is None and "joblib" in sys.modules:
        n_jobs = sys.modules["joblib"].parallel.get_active_backend()[1]
    return n_jobs or 1


def n_threads(n_jobs: int | None) -> int:
    """-1 is one for each CPU that affinity and quotas leave us, -2 one fewer, and so on."""
    if (n_jobs := configured_jobs(n_jobs)) > 0:
        return n_jobs
    from joblib import cpu_count

    return max(1, cpu_count() + 1 + n_jobs)


def workers(shared: Any, n_jobs: int | None) -> AbstractContextManager[Any]:
    """A `Threads`, or a `Cluster` with the same methods. Leaving the block stops the jobs that remain."""
    n_jobs = configured_jobs(n_jobs)
    if n_jobs == 1 or (client := dask_client()) is None:
        return closing(Threads(shared, n_threads(n_jobs)))
    from opus._util.cluster import on_cluster

    return on_cluster(client, shared, n_jobs)


def by_column(calls: Iterable[Callable[[], Any]], n_rows: int, n_jobs: int | None) -> Generator[Any]:
    """The result of each column's call, in order. Threads run a few columns ahead, until this is closed."""
    if n_rows < LONG_COLUMN or configured_jobs(n_jobs) == 1 or dask_client() is not None:
        yield from (call() for call in calls)
        return
    pending: deque[Any] = deque()
    with closing(Threads(None, n_threads(n_jobs))) as pool:
        for call in calls:
            pending.append(pool.submit(lambda _, call, stop: call(), call))
            if len(pending) > 2 * pool.size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def poll(pool: Any, pending: Sequence[Any], give_up: Callable[[], object] = lambda: False) -> bool:
    """Waits until one of the futures is done, and says so, unless `give_up()` is true first.

    It is asked every `POLL_SECONDS` on this thread, so it is also the place to show progress.
    """
    while not any(future.done() for future in pending):
        if give_up():
            return False
        pool.wait(pending)
    return True


def ordered_map(
    function: Job,
    shared: Any,
    items: Iterable[Any],
    n_jobs: int | None,
    on_result: Callable[[Any], object] | None = None,
) -> list[Any]:
    """`function(shared, item, stop)` for each item, in order. `on_result` sees each as it is collected."""
    results = []
    with workers(shared, n_jobs) as pool:
        for future in [pool.submit(function, item) for item in items]:
            poll(pool, [future])
            results.append(future.result())
            if on_result is not None:
                on_result(results[-1])
    return results
