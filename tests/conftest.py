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
    local = distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK)
    with local, distributed.Client(local) as client:
        yield client
