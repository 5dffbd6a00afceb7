"""A pytest plugin for `make sanitize`: every third case of each test, fewer of the longest, and no clusters.

Under ASan most of the time goes into the oracles' Python, not our compiled code. `make test` runs them all.
"""

from collections import Counter

STRIDES = {"test_exactness.py": 7, "test_weights.py": 5, "test_bitset.py": 1, "test_histograms.py": 1}


def pytest_collection_modifyitems(items):
    seen, kept = Counter(), []
    for item in items:
        name = item.path, item.originalname
        if seen[name] % STRIDES.get(item.path.name, 3) == 0 and "cluster" not in item.fixturenames:
            kept.append(item)
        seen[name] += 1
    items[:] = kept
