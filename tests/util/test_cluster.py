"""Searches and Dask frames on a real two-process Dask cluster."""

import os
import signal
import subprocess
import sys
import time

import dask.dataframe as dd
import distributed
import joblib
import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import opus
from opus._solve import subtrees
from opus._util import cluster as guests
from opus._util.parallel import ordered_map, workers
from opus.data import partitions
from opus.data.frames import as_frame
from opus.data.table import fit_table
from tests.search.test_limits import ENDLESS, noise
from tests.support.interrupts import ctrl_c_in_search
from tests.support.large import LOOPBACK, events

EVENTS = events()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def leftovers(client):
    scheduler = client.cluster.scheduler
    held = client.run(lambda dask_worker: [*dask_worker.plugins, *dask_worker.state.tasks], on_error="ignore")
    names = [*scheduler.plugins, *scheduler.worker_plugins, *scheduler.tasks, *held.values()]
    return [name for name in names if "opus" in str(name)]


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(subtrees, "WORDS_BEFORE_SPLIT", 20_000)
    rng = np.random.default_rng(0)
    return rng.integers(0, 3, (300, 12)), rng.random(300) < 0.5


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "max_consistent", "max_length": None},
        {"top_k": 2, "max_overlap": 0.5, "target": [False, True]},
        {"max_length": 2, "top_k": 3, "permutations": 12},
    ],
)
def test_results_equal_one_threads(cluster, table, options):
    expected = opus.search(*table, **options)
    with joblib.parallel_config(backend="dask"):
        assert opus.search(*table, n_jobs=-1, **options).rules == expected.rules


@pytest.mark.parametrize("options", [{"top_k": 5}, {"objective": "binomial", "max_length": 5}])
def test_jobs_that_hand_back_their_remainder_change_nothing(table, options, monkeypatch):
    expected, shares, work = opus.search(*table, **options), [], subtrees._work

    def noting(search, job, stop):
        report = work(search, job, stop)
        shares.append(report.n_done / len(job.subtrees))
        return report

    monkeypatch.setattr(subtrees, "_work", noting)
    monkeypatch.setattr("opus._util.parallel.Threads.job_seconds", -1)
    monkeypatch.setattr(subtrees, "LONGEST_JOB_SECONDS", -1)
    found = opus.search(*table, n_jobs=2, **options)
    assert found.optimal and found.rules == expected.rules and min(shares) < 1


def test_a_worker_that_dies_midway_changes_nothing(cluster, table, tmp_path):
    marker, client_pid = tmp_path / "died", os.getpid()

    def objective(pos, neg):
        if os.getpid() != client_pid and not marker.exists():
            marker.touch()
            os._exit(1)
        return pos - neg

    expected = opus.search(*table, objective=objective, max_length=3, top_k=3)
    with joblib.parallel_config(backend="dask"):
        assert (
            opus.search(*table, objective=objective, max_length=3, top_k=3, n_jobs=2).rules == expected.rules
        )
    assert marker.exists()
    cluster.wait_for_workers(2, timeout=120)


def test_limits_and_ctrl_c_end_a_search_on_the_cluster(cluster):
    X, y = noise()
    with joblib.parallel_config(backend="dask"):
        assert opus.search(X, y, **ENDLESS, n_jobs=2, time_limit=0.5).stop_reason == "time_limit"
        with ctrl_c_in_search(delay=1) as caught:
            opus.search(X, y, **ENDLESS, n_jobs=2, time_limit=60)
        assert caught.value.result.stop_reason == "interrupted"
        assert ordered_map(lambda shared, item, stop: item, None, range(4), 2) == [0, 1, 2, 3]


def test_folds_on_the_cluster_may_ask_for_workers_themselves(cluster, table):
    model = opus.CoverClassifier(max_length=2, condition_cost=0.2, n_jobs=2)
    expected = cross_val_score(model, *table, cv=2)
    with joblib.parallel_config(backend="dask"):
        assert cross_val_score(model, *table, cv=2, n_jobs=2).tolist() == expected.tolist()


def test_shared_data_reaches_each_worker_once(cluster):
    def identify(shared, item, stop):
        return os.getpid(), shared.setdefault("first item", item)

    with joblib.parallel_config(backend="dask"):
        copies = set(ordered_map(identify, {}, range(30), 2))
    pids = {pid for pid, _ in copies}
    assert len(copies) == len(pids) and os.getpid() not in pids


def test_an_error_on_a_worker_reaches_the_caller(cluster):
    with joblib.parallel_config(backend="dask"), pytest.raises(ZeroDivisionError):
        ordered_map(lambda shared, item, stop: shared / item, 1, [1, 0], 2)
    until(lambda: not leftovers(cluster))


def test_a_client_that_is_not_the_default(cluster, table, monkeypatch):
    monkeypatch.setattr(distributed.client, "_global_clients", {})
    with distributed.Client(cluster.scheduler.address, set_as_default=False) as client:
        with joblib.parallel_config(backend="dask", client=client):
            assert opus.search(*table, n_jobs=2).rules == opus.search(*table).rules
        assert as_frame(client.persist(dd.from_pandas(EVENTS, 2))).source._client is client


def test_deadlines_ignore_the_clocks_of_workers(cluster, table):
    def skew(seconds):
        import time

        real = time.__dict__.setdefault("real_time", time.time)
        time.time = lambda: real() + seconds

    cluster.run(skew, 3600)
    try:
        with joblib.parallel_config(backend="dask"):
            assert opus.search(*table, n_jobs=2, time_limit=600).optimal
    finally:
        cluster.run(skew, 0)


def test_a_killed_client_leaves_nothing(cluster):
    script = f"""if True:
        import distributed, joblib, time
        from opus._util.parallel import ordered_map
        def job(shared, item, stop):
            while not stop[0]:
                time.sleep(0.01)
        with distributed.Client({cluster.scheduler.address!r}), joblib.parallel_config(backend="dask"):
            ordered_map(job, "table", range(4), 2)
    """
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            until(lambda: any(cluster.processing().values()))
            assert leftovers(cluster)
        finally:
            process.send_signal(signal.SIGKILL)
    until(lambda: not leftovers(cluster))


def test_only_jobs_need_opus(cluster, monkeypatch):
    """The scheduler is in this process, so what it and a starting worker unpickle is tried in another."""
    sent = distributed.protocol.pickle.dumps([guests._Shared("", b""), guests._Janitor("", ""), guests._run])
    script = "import pickle, sys; sys.modules['opus'] = None; pickle.load(sys.stdin.buffer)"
    subprocess.run([sys.executable, "-c", script], input=sent, check=True)

    def job(shared, item, stop):
        return item

    monkeypatch.setattr(job, "__module__", "absent_package")
    monkeypatch.setattr(job, "__qualname__", "job")
    monkeypatch.setitem(sys.modules, "absent_package", type(sys)("absent_package"))
    sys.modules["absent_package"].job = job
    message = r"worker at tcp://127\.0\.0\.1:\d+ .*absent_package.* on every worker"
    with joblib.parallel_config(backend="dask"), pytest.raises(ImportError, match=message):
        ordered_map(job, None, [1], 2)
    until(lambda: not leftovers(cluster))


def test_a_dask_frame_is_encoded_on_the_workers(cluster, monkeypatch):
    fetched, fetch = [], partitions._OnWorkers.fetch
    monkeypatch.setattr(
        partitions._OnWorkers, "fetch", lambda self, at: fetched.append(at) or fetch(self, at)
    )
    X, options = dd.from_pandas(EVENTS, 5), {"top_k": 3, "max_length": 2, "require": "visits > 10"}
    expected = opus.search(EVENTS, "label", "yes", sample_weight="weight", **options)
    assert opus.search(X, "label", "yes", sample_weight="weight", **options).rules == expected.rules
    assert sorted(EVENTS.columns[fetched]) == ["amount", "label", "weight"]  # the best rule's threshold moves
    # A shuffle may order its rows differently each time that it is computed, and leaves partitions empty.
    X = X.shuffle("mobile")
    found = opus.search(
        X.drop(columns=["label", "weight"]), X["label"], "yes", sample_weight=X["weight"], **options
    )
    assert list(map(repr, found.rules)) == list(map(repr, expected.rules))
    until(lambda: not leftovers(cluster))


def test_an_error_releases_a_dask_frame_but_not_the_users_own(cluster):
    X = dd.from_pandas(EVENTS.assign(items=1j), 3).persist()
    for label, message in ("lable", "no column"), ("label", "column 'items': Complex"):
        with pytest.raises(ValueError, match=message) as caught:
            opus.search(X, label, "yes")
        until(lambda: not leftovers(cluster))
        assert caught.traceback and len(X) == 600


@pytest.mark.parametrize("steady", [True, False])
def test_a_worker_killed_while_a_frame_is_encoded(cluster, tmp_path, steady):
    X = dd.from_pandas(EVENTS, 6)
    if not steady:
        X = X.map_partitions(lambda part: part.sample(frac=1), meta=X)
    frame, marker = as_frame(X), tmp_path / "died"

    def work(frame, position):
        if (
            position >= 4
            and not marker.exists()
            and any("opus_part" in str(k) for k in distributed.get_worker().data)
        ):
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return frame.series(position)

    if steady:
        list(frame.each(work, range(9)))
        found, expected = fit_table(frame), fit_table(EVENTS)
        assert found.schema == expected.schema and np.array_equal(found.codes, expected.codes)
    else:
        with pytest.raises(ValueError, match=r"partition \d of X .* came out differently"):
            list(frame.each(work, range(9)))
    assert marker.exists()
    frame.source.close()
    cluster.wait_for_workers(2, timeout=120)
    until(lambda: not leftovers(cluster))


def test_a_dask_frame_without_a_cluster(monkeypatch, tmp_path):
    monkeypatch.setattr(partitions, "_client_of", lambda X: None)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    X = dd.from_pandas(EVENTS, 4).map_partitions(lambda part: part.sample(frac=1))
    assert (
        opus.search(X, "label", "yes", max_length=2).rules
        == opus.search(EVENTS, "label", "yes", max_length=2).rules
    )
    assert not list(tmp_path.iterdir())


def test_a_lost_scheduler_is_one_line():
    local = distributed.LocalCluster(n_workers=0, **LOOPBACK)
    with (
        local,
        distributed.Client(local.scheduler_address, set_as_default=False, timeout=2) as client,
        joblib.parallel_config(backend="dask", client=client),
        pytest.raises(ConnectionError, match=r"^the connection to the Dask scheduler at \S+ was lost$"),
        workers(None, 2) as pool,
    ):
        future = pool.submit(max, 1)
        local.close()
        future.result()
