"""How much of the machine is ours, and waiting for workers."""

import joblib
import pytest

from opus._util import memory
from opus._util.parallel import n_threads, poll, workers


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/job/step", {"job/memory.max": 2**20, "job/step/memory.max": "max", "other/memory.max": 2}),
        ("3:cpu,cpuacct:/\n2:memory:/job", {"memory/job/memory.limit_in_bytes": 2**20}),
        ("2:memory:/as/the/host/names/it", {"memory/memory.limit_in_bytes": 2**20}),
    ],
)
def test_the_tightest_control_group_sets_the_memory_limit(own, files, tmp_path, monkeypatch):
    for name, content in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory.default_limit.__wrapped__() == 2**19


def test_threads_follow_joblib(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert [n_threads(n) for n in (None, -1, -2, 5)] == [1, 1, 1, 5]
    with joblib.parallel_config(n_jobs=3):
        assert [n_threads(None), n_threads(1)] == [3, 1]


def test_polling_can_give_up():
    def work(shared, item, stop):
        while not stop[0]:
            pass

    answers = [False, False, True]
    with workers(None, 1) as pool:
        future = pool.submit(work, None)
        assert not poll(pool, [future], lambda: answers.pop(0)) and not answers
        pool.interrupt()
        assert poll(pool, [future])
