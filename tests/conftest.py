import sys
from contextlib import contextmanager

import pytest
from hypothesis import settings

from benchmarks import datasets
from tests.support.large import LOOPBACK

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The `benchmarks.datasets` module; skips the test without the data."""
    if not datasets.DATA.is_dir():
        pytest.skip(datasets.MISSING)
    return datasets


@pytest.fixture(scope="module")
def cluster():
    """A client of a real two-process Dask cluster on loopback.

    Its scheduler runs in this process, where it would disturb later tests that count memory, or fork.
    """
    distributed = pytest.importorskip("distributed")
    with (
        forked_workers(),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local,
        distributed.Client(local) as client,
    ):
        yield client


@contextmanager
def forked_workers():
    """Workers and their replacements are forked from one process, which has paid for the imports.

    The clusters of the docs and of the command line's tests start theirs afresh, as a user's does.
    """
    import dask
    from distributed.utils import get_mp_context

    method = "forkserver" if sys.platform == "linux" else "spawn"
    with dask.config.set({"distributed.worker.multiprocessing-method": method}):
        get_mp_context().set_forkserver_preload(["distributed", "dask.dataframe", "sklearn.model_selection"])
        yield
