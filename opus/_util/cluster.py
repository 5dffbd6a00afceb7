"""Jobs on a Dask cluster. Dask schedules them, and reruns those of a worker that dies."""

from __future__ import annotations

import asyncio
import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import distributed
import numpy as np


def _guests() -> tuple[Any, ...]:
    """What the scheduler and every worker unpickle.

    Being local, these go by value: so the scheduler needs no opus, and a worker without it can still start.
    """

    class Shared(distributed.WorkerPlugin):
        """The scheduler hands a plugin to every worker once, replacements included.

        Scattered data would be lost with the last worker that held it.
        """

        def __init__(self, name: str, pickled: bytes) -> None:
            self.name, self.pickled = name, pickled

        def setup(self, worker: Any) -> None:
            self.lock, self.stop = threading.Lock(), bytearray(4)

        def teardown(self, worker: Any) -> None:
            self.stop[0] = 1

    class Janitor(distributed.SchedulerPlugin):
        """Takes the shared data away when its client goes without a word, as a killed process does."""

        def __init__(self, name: str, client: str) -> None:
            self.name, self.client = name, client

        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == self.client:
                scheduler.remove_plugin(self.name)
                if self.name in scheduler.worker_plugins:
                    self.task = asyncio.create_task(scheduler.unregister_worker_plugin(None, self.name))

    def run(name: str, job: bytes, *inputs: Any) -> Any:
        worker: Any = distributed.get_worker()
        if (plugin := worker.plugins.get(name)) is None:
            return None  # The pool has closed, and nobody waits for this job.
        try:
            execute, *arguments = pickle.loads(job)
        except ImportError as error:
            advice = "install the same packages on every worker"
            raise ImportError(
                f"the Dask worker at {worker.address} has {str(error).lower()}: {advice}"
            ) from None
        return execute(plugin, *arguments, *inputs)

    def interrupt(name: str, dask_worker: Any) -> None:
        dask_worker.plugins[name].teardown(dask_worker)

    return Shared, Janitor, run, interrupt


_Shared, _Janitor, _run, _interrupt = _guests()


def _execute(plugin: Any, function: Callable[..., Any], item: Any, *inputs: Any) -> Any:
    with plugin.lock:  # Unpickled by the first job, since imports would stall the event loop in setup().
        if plugin.pickled:
            plugin.shared, plugin.pickled = pickle.loads(plugin.pickled), b""
    return function(plugin.shared, item, np.frombuffer(plugin.stop, np.int32), *inputs)


@contextmanager
def connected(client: distributed.Client) -> Iterator[None]:
    """A lost scheduler is one error, whichever of Dask's calls met it."""
    address = client.scheduler and client.scheduler.address
    try:
        yield
    except Exception as error:
        if isinstance(error, ImportError) and "the Dask worker" in str(error):
            raise ImportError(str(error)) from None  # as ours, without the worker's traceback
        if client.status == "running" and getattr(error, "reason", None) != "scheduler-connection-lost":
            raise
        raise ConnectionError(f"the connection to the Dask scheduler at {address} was lost") from None


def release(client: distributed.Client, futures: list[Any]) -> None:
    """Without a scheduler there is nothing left to cancel, and Dask would wait for it."""
    if futures and client.status == "running":
        with suppress(OSError):
            client.cancel(futures)
    futures.clear()


class Cluster:
    """The counterpart of `Threads`. `size` is how many jobs to keep under way; Dask places them."""

    job_seconds = 0.1

    def __init__(self, client: distributed.Client, n_jobs: int) -> None:
        self.size = n_jobs if n_jobs > 0 else max(1, sum(client.nthreads().values()) + 1 + n_jobs)
        self._client = client
        self._name = f"opus-{uuid.uuid4().hex}"
        self._futures: list[Any] = []
        self._finished = threading.Event()

    def share(self, shared: Any) -> None:
        self._client.register_plugin(_Janitor(self._name, self._client.id))
        plugin = _Shared(self._name, cloudpickle.dumps(shared))
        # Ctrl-C would not stop the sending. On a thread it ends first, and so cannot arrive after `close`.
        with ThreadPoolExecutor(1) as thread:
            try:
                thread.submit(self._client.register_plugin, plugin).result()
            except OSError:  # A worker died meanwhile.
                if self._client.status != "running":
                    raise
                thread.submit(self._client.register_plugin, plugin).result()

    def submit(self, function: Callable[..., Any], item: Any, *inputs: Any) -> Any:
        """The results of the futures among the `inputs` are further arguments of the function."""
        # As bytes, so that Dask does not look through the item for keys and tasks.
        job, number = cloudpickle.dumps((_execute, function, item)), len(self._futures)
        key = f"{self._name}-{number}"
        self._futures.append(self._client.submit(_run, self._name, job, *inputs, key=key, priority=-number))
        self._futures[-1].add_done_callback(lambda _, finished=self._finished: finished.set())
        return self._futures[-1]

    def wait(self, pending: Iterable[Any]) -> None:
        # `distributed.wait` knows only the default client.
        self._finished.clear()
        if not any(future.done() for future in pending):
            self._finished.wait(0.05)

    def interrupt(self) -> None:
        self._client.run(_interrupt, self._name, on_error="ignore")

    def close(self) -> None:
        client = self._client
        release(client, self._futures)
        for unregister in client.unregister_worker_plugin, client.unregister_scheduler_plugin:
            if client.status == "running":
                with suppress(ValueError, KeyError, OSError):  # It never arrived, or a worker has just died.
                    unregister(self._name)


@contextmanager
def on_cluster(client: distributed.Client, shared: Any, n_jobs: int) -> Iterator[Cluster]:
    """However the block ends, nothing of it stays on the scheduler or the workers."""
    with connected(client):
        pool = Cluster(client, n_jobs)
        try:
            pool.share(shared)
            yield pool
        finally:
            pool.close()
