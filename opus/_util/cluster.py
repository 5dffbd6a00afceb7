"""Jobs on a Dask cluster. Dask schedules them, and reruns those of a worker that dies."""

from __future__ import annotations

import contextlib
import pickle
import threading
import uuid
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle
import distributed
import numpy as np


class _Shared(distributed.WorkerPlugin):
    """Holds the shared data on each worker.

    The scheduler keeps a plugin and hands it to every worker once, replacements included. Scattered data
    would be lost with the last worker that held it.
    """

    def __init__(self, name: str, shared: Any) -> None:
        self.name = name
        self.pickled = cloudpickle.dumps(shared)

    def setup(self, worker: Any) -> None:
        self.stop = np.zeros(1, np.int32)
        self.lock = threading.Lock()

    def teardown(self, worker: Any) -> None:
        self.stop[0] = 1

    def data(self) -> Any:
        # Unpickled by the first job, since imports would stall the worker's event loop in setup().
        with self.lock:
            if self.pickled:
                self.shared, self.pickled = pickle.loads(self.pickled), b""
        return self.shared


def _run(name: str, job: bytes) -> Any:
    plugin: Any = distributed.get_worker().plugins.get(name)
    if plugin is None:  # The pool has closed, and nobody waits for this job.
        return None
    function, item = pickle.loads(job)
    return function(plugin.data(), item, plugin.stop)


def _interrupt(name: str, dask_worker: Any) -> None:
    dask_worker.plugins[name].stop[0] = 1


class Cluster:
    """The counterpart of `Threads`. `size` is how many jobs to keep under way; Dask places them."""

    job_seconds = 0.08

    def __init__(self, client: distributed.Client, shared: Any, n_jobs: int) -> None:
        self.size = n_jobs if n_jobs > 0 else max(1, sum(client.nthreads().values()) + 1 + n_jobs)
        self._client = client
        self._name = f"opus-{uuid.uuid4().hex}"
        self._futures: list[Any] = []
        client.register_plugin(_Shared(self._name, shared))

    def submit(self, function: Callable[..., Any], item: Any) -> Any:
        # As bytes, so that Dask does not look through the item for keys and tasks.
        job = cloudpickle.dumps((function, item))
        self._futures.append(
            self._client.submit(_run, self._name, job, pure=False, priority=-len(self._futures))
        )
        return self._futures[-1]

    def wait(self, pending: Iterable[Any]) -> None:
        with contextlib.suppress(TimeoutError):
            distributed.wait(list(pending), self.job_seconds, "FIRST_COMPLETED")

    def interrupt(self) -> None:
        self._client.run(_interrupt, self._name, on_error="ignore")

    def close(self) -> None:
        self._client.cancel(self._futures)
        self._client.unregister_worker_plugin(self._name)
