"""A pytest plugin for `make sanitize`: every fourth case of the brute-force comparisons, and no clusters.

Under ASan the time of those goes into the oracle and the workers' Python, not into our compiled code.
"""

from collections import Counter


def pytest_collection_modifyitems(items):
    seen, kept = Counter(), []
    for item in items:
        stride = 4 if item.path.name == "test_exactness.py" else 1
        if seen[item.originalname] % stride == 0 and "cluster" not in item.fixturenames:
            kept.append(item)
        seen[item.originalname] += 1
    items[:] = kept
