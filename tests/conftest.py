import pytest
from hypothesis import settings

from benchmarks import datasets

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The `benchmarks.datasets` module; skips the test without the data."""
    if not datasets.DATA.is_dir():
        pytest.skip(datasets.MISSING)
    return datasets
