import subprocess
import sys

SEARCH = """
import sys
import numpy as np

before = set(sys.modules)
import opus

X = np.arange(40.0).reshape(20, 2)
for table in (X, X.astype(str), X.tolist()):
    result = opus.search(table, X[:, 0] > 10, top_k=2, sample_weight=np.ones(20))
    assert str(result) and result.rules[0].covers(table).any()
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*loaded - sys.stdlib_module_names)
"""


def test_a_search_on_arrays_loads_numpy_only():
    loaded = subprocess.check_output([sys.executable, "-c", SEARCH], text=True).split()
    # Compiled modules register helpers under names such as cython_runtime, and Python 3.15 has one unlisted.
    assert {name for name in loaded if "cython" not in name} - {"numpy", "_missing_stdlib_info"} == {"opus"}
