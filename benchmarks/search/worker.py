"""Runs jobs for `arena.Worker`, with whichever opus its interpreter finds. Pickles go in and out.

The release runs this file too, so it keeps to the release's public API and imports nothing of benchmarks/.
"""

import _thread
import contextlib
import ctypes
import math
import os
import pickle
import re
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import opus

STATUS = Path("/proc/self/status")
# What to time, and how to turn what it returns into fields of `jobs.Run`.
Prepared = tuple[Callable[[], Any], Callable[[Any], dict[str, Any]]]


def _rules(rules: list, X: Any) -> dict[str, Any]:
    return {
        "values": [rule.value for rule in rules],
        "covers": [np.packbits(rule.covers(X)) for rule in rules],
    }


def search(X: Any, y: Any, **options: Any) -> Prepared:
    def answer(result: Any) -> dict[str, Any]:
        work = {"states": result.stats.states, "search_seconds": result.stats.seconds}
        return _rules(result.rules, X) | work | {"proved": result.optimal, "bound": result.upper_bound}

    return partial(opus.search, X, y, progress=False, **options), answer


def cover(X: Any, y: Any, **options: Any) -> Prepared:
    model = opus.CoverClassifier(progress=False, **options)
    return partial(model.fit, X, y), lambda _: {}


def features(X: Any, y: Any, **options: Any) -> Prepared:
    model = opus.RuleFeatures(max_states=None, **options)
    return partial(model.fit, X, y), lambda _: _rules(model.rules_, X) | {"proved": True}


def segments(X: Any, y: Any, **options: Any) -> Prepared:
    def answer(found: Any) -> dict[str, Any]:
        return {"text": [[(c.column, c.operator) for c in each.conditions] for each in found]}

    return partial(opus.segments, X, y, progress=False, **options), answer


def searcher(covers: np.ndarray, calls: list[dict[str, np.ndarray]], **options: Any) -> Prepared:
    """Its answer is the best rule of each call."""
    run = opus.Searcher(opus.BitMatrix.from_bool(covers), **options).run

    def answer(findings: list[Any]) -> dict[str, Any]:
        return {
            "values": [found.values[0] for found in findings],
            "covers": [np.packbits(covers[found.indices[0]].all(0)) for found in findings],
            "proved": all(found.optimal for found in findings),
            "states": sum(found.states for found in findings),
        }

    return lambda: [run(**rows) for rows in calls], answer


KINDS = {kind.__name__: kind for kind in (search, cover, features, segments, searcher)}


@contextlib.contextmanager
def local_cluster() -> Iterator[Any]:
    """Makes two Dask workers on this machine joblib's backend, and yields their client."""
    import joblib
    from distributed import Client, LocalCluster

    local = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with local, Client(local) as client, joblib.parallel_config(backend="dask"):
        yield client


@contextlib.contextmanager
def _interrupt_after(seconds: float) -> Iterator[None]:
    """As Ctrl-C would. Unlike `time_limit`, this leaves the call as users make it, and stops learners too."""
    timer = threading.Timer(seconds, _thread.interrupt_main)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, lambda *_: None)
        timer.cancel()


def _resident(field: str) -> float:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", STATUS.read_text())[1]) if STATUS.exists() else math.nan


def _reset_peak() -> float:
    if STATUS.exists():
        with contextlib.suppress(AttributeError):  # glibc would otherwise reuse freed memory unseen.
            ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    return _resident("VmRSS")


class Server:
    def __init__(self) -> None:
        self.prepared: dict[int, Prepared] = {}
        self.scope = contextlib.ExitStack()

    def where(self) -> str:
        return opus.__file__

    def prepare(self, slot: int, kind: str, X: Any, y: Any, options: dict[str, Any], cluster: bool) -> None:
        self.prepared[slot] = KINDS[kind](X, y, **options)
        if cluster:
            self.scope.enter_context(local_cluster())

    def clear(self) -> None:
        self.prepared.clear()
        self.scope.close()

    def run(self, slot: int, cap: float, memory: bool) -> dict[str, Any]:
        call, answer = self.prepared[slot]
        before, stopped = _reset_peak() if memory else math.nan, False
        try:
            with _interrupt_after(cap):
                cpu, wall = time.process_time(), time.perf_counter()
                result = call()
        except KeyboardInterrupt as interrupt:
            # A learner's interrupt may carry the result of one of its searches, which is not its answer.
            is_search = getattr(call, "func", None) is opus.search
            result, stopped = getattr(interrupt, "result", None) if is_search else None, True
        run = {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall, "stopped": stopped}
        run["peak"] = _resident("VmHWM") - before
        return run if result is None else run | answer(result)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Nothing that is printed may reach the replies.
    warnings.simplefilter("ignore")
    opus.search(np.eye(4), [0, 0, 1, 1])  # Imports on first use are no part of a search.
    server = Server()
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(server, method)(*arguments), None
        except Exception:
            reply = None, traceback.format_exc()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
