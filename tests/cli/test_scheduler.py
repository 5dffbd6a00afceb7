"""--scheduler, against a cluster and a port that these tests own, on loopback."""

import socket
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster

from opus.cli import workers
from tests.support.large import LOOPBACK

pytestmark = pytest.mark.usefixtures("people")


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started:
        yield started


@pytest.mark.parametrize(
    "line",
    [
        "search people.csv --target yes --top-k 2 --permutations 9 --format csv",
        "fit people.csv --learner multitree -o m.json",
        "evaluate people.csv --folds 3",
    ],
)
def test_a_cluster_does_the_work_and_gives_the_same_result(opus, cluster, line):
    def outcome(run):
        assert run.status == 0, run.err
        return run.out, [path.read_text() for path in Path().glob("m.json")]

    expected = outcome(opus(line))
    tasks_before = cluster.scheduler.n_tasks
    run = opus(f"{line} --scheduler {cluster.scheduler_address}")
    assert outcome(run) == expected
    assert "Cluster: 2 workers" in run.err
    assert cluster.scheduler.n_tasks > tasks_before


def test_a_cluster_without_workers(refusal):
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        assert "has no workers" in refusal(f"search people.csv --scheduler {empty.scheduler_address}")


@pytest.fixture
def closed_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


def test_an_unreachable_scheduler(refusal, closed_address, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    assert "no Dask scheduler answers" in refusal(f"search people.csv --scheduler {closed_address}")


def test_a_missing_extra(refusal, closed_address, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'opus-rules[dask]'" in refusal(f"search people.csv --scheduler {closed_address}")
