"""Where the work runs: threads here, or a Dask cluster."""

import argparse
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from opus._util.extras import import_extra
from opus._util.text import counted
from opus.cli.arguments import add_progress
from opus.cli.console import Console

CONNECT_SECONDS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument(
        "--n-jobs", type=int, metavar="N", help="workers; -1 for all (default: 1, or all of a cluster)"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add_progress(group)


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs a traceback for each connection that breaks, where one line says it all."""
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def workers(args: argparse.Namespace, console: Console) -> Iterator[int]:
    """Yields `n_jobs`. With --scheduler, work within the block goes to the cluster."""
    if args.scheduler is None:
        console.start_work()
        yield 1 if args.n_jobs is None else args.n_jobs
        return
    if not re.search(r"[\w\]]:\d+/?$", args.scheduler):
        raise ValueError(
            f"--scheduler needs a host and a port, as in tcp://HOST:8786, not {args.scheduler!r}"
        )
    import joblib

    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(args.scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"no Dask scheduler answers at --scheduler {args.scheduler} ({error})"
        ) from None
    from opus._util.cluster import connected

    with _quiet(), client, connected(client), joblib.parallel_config(backend="dask"):
        threads = client.nthreads()
        if not threads:
            raise ConnectionError(f"the Dask scheduler at {args.scheduler} has no workers")
        console.say(f"Cluster: {counted(len(threads), 'worker')}, {counted(sum(threads.values()), 'thread')}")
        console.start_work()
        try:
            yield -1 if args.n_jobs is None else args.n_jobs
        except distributed.KilledWorker as error:
            raise ChildProcessError(
                f"a job's Dask workers kept dying, last {error.last_worker.address}: have they enough memory?"
            ) from None
