import _thread
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
from imblearn.under_sampling import TomekLinks
from joblib import cpu_count
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from smote_geom import KMeansSmoteSampler, SmoteSimulator, TableUnderSampler, fidelity_report
from smote_geom._evaluation.report import detection
from smote_geom._neighbors import ranking as _ranking
from smote_geom._utils import threads as _threads


@pytest.fixture
def large(rng):
    y = (rng.random(30_000) < 0.2).astype(int)
    return rng.normal(size=(30_000, 12)) + y[:, None], y


@pytest.fixture
def pools(monkeypatch):
    """Records the number of helper threads of each pool that is started."""
    sizes = []
    monkeypatch.setattr(
        _threads, "ThreadPoolExecutor", lambda n: sizes.append(n) or ThreadPoolExecutor(n)
    )
    return sizes


@pytest.fixture
def two_blas_threads():
    """Inside a limit of this thread's own, newer threadpoolctl would obey no other thread."""

    def set_on_a_passing_thread(limits):
        with ThreadPoolExecutor(1) as passing:
            passing.submit(threadpool_limits, limits, "blas").result()

    before = min(blas_limits())
    set_on_a_passing_thread(2)
    yield
    set_on_a_passing_thread(before)


def blas_limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_thread_count_changes_no_row(AnySampler, large, pools):
    serial, _ = AnySampler(n_jobs=1, random_state=0).fit_resample(*large)
    assert not pools
    assert_array_equal(AnySampler(n_jobs=3, random_state=0).fit_resample(*large)[0], serial)
    assert max(pools) == 2


@pytest.mark.skipif(not blas_limits(), reason="this BLAS has no thread limit to follow")
@pytest.mark.parametrize("limit", [1, 2])
def test_default_follows_the_blas_limit(large, pools, limit):
    with threadpool_limits(limit):
        SmoteSimulator().fit_resample(*large)
    assert max(pools, default=0) == limit - 1


@pytest.mark.parametrize(("variable", "limit"), [("1", 1), ("3,1", 3), ("", cpu_count())])
def test_without_a_blas_the_default_follows_openmp(variable, limit, pools, monkeypatch):
    nothing = ThreadpoolController().select(prefix="no such library")
    monkeypatch.setitem(vars(_threads.single_threaded_blas), "_blas", nothing)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    _threads.Workers().map(abs, range(1000), 1e12)
    assert max(pools, default=0) == limit - 1


@pytest.mark.parametrize(("n_jobs", "n_threads"), [(2, 2), (-1, cpu_count())])
def test_a_pools_worker_starts_its_threads(n_jobs, n_threads, large, pools, monkeypatch):
    # All that joblib knows of such a worker is that it is a daemon.
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    _threads.Workers(n_jobs).map(abs, range(1000), 1e12)
    assert max(pools, default=0) == n_threads - 1
    SmoteSimulator(n_jobs=n_jobs).fit_resample(*large)


def test_small_inputs_start_no_threads(Sampler, data, pools):
    Sampler(n_jobs=4, random_state=0).fit_resample(*data)
    assert not pools


def test_concurrent_calls_give_the_right_rows_and_restore_the_limits(large):
    def resample(seed):
        return SmoteSimulator(random_state=seed).fit_resample(*large)[0]

    with threadpool_limits(2):
        before = blas_limits()
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(resample, range(8)))
        assert blas_limits() == before
    for seed, rows in enumerate(results):
        assert_array_equal(rows, resample(seed))


def test_ctrl_c_stops_a_search_and_cleans_up(monkeypatch, request, rng):
    # A shell starts its background jobs with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    settle, calls = _ranking.Ranking.settle, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 1:
            _thread.interrupt_main()
        settle(*arguments)

    monkeypatch.setattr(_ranking.Ranking, "settle", interrupted)
    before, threads = blas_limits(), set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        SmoteSimulator(n_jobs=2).fit(rng.normal(size=(300_000, 2)))
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    # The whole search has about 300 blocks.
    assert len(calls) < 30
    assert blas_limits() == before


def test_an_error_on_a_helper_thread_reaches_the_caller():
    both_started = threading.Barrier(2)

    def fail_on_helper(_):
        both_started.wait()
        if threading.current_thread() is not threading.main_thread():
            raise ArithmeticError

    with pytest.raises(ArithmeticError):
        _threads.Workers(2).map(fail_on_helper, range(2), np.float64(1e9))


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_bar(large, verbose, capsys):
    SmoteSimulator(verbose=verbose).fit_resample(*large)
    assert ("Neighbours: 100%" in capsys.readouterr().err) == verbose


@pytest.mark.skipif(not blas_limits(), reason="this BLAS has no thread limit to set")
def test_limits_when_the_first_caller_in_is_the_first_out():
    early, late, seen = _threads.single_threaded_blas(), _threads.single_threaded_blas(), []
    before = blas_limits()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        assert first.submit(early.__enter__).result() == min(before)
        assert second.submit(late.__enter__).result() == min(before)
        first.submit(early.__exit__, None, None, None).result()
        second.submit(_threads.Workers().map, lambda _: seen.extend(blas_limits()), [0], 0).result()
        second.submit(late.__exit__, None, None, None).result()
        assert set(seen) == {1}
        assert blas_limits() == before
        # Other threads can still set the limit afterwards.
        with threadpool_limits(1):
            assert set(blas_limits()) == {1}


@pytest.mark.skipif(not blas_limits(), reason="this BLAS has no thread limit to set")
@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (detection, "cross_val_score", lambda X, y: fidelity_report(X, X + 1, holdout=-X)),
        (KMeans, "fit_predict", KMeansSmoteSampler(kmeans_estimator=KMeans(3, n_init=1)).fit),
        (NearestNeighbors, "kneighbors", SmoteSimulator(k_neighbors=NearestNeighbors()).fit),
        (TomekLinks, "fit_resample", TableUnderSampler(TomekLinks()).fit),
    ],
    ids=["report", "clusterer", "search", "selector"],
)
@pytest.mark.usefixtures("two_blas_threads")
def test_limits_survive_other_code_that_saves_ours(owner, name, call, data, monkeypatch):
    ours, original = _threads.single_threaded_blas(), getattr(owner, name)
    before, has_left = blas_limits(), []
    assert set(before) == {2}

    def while_ours_ends(*arguments, **keywords):
        # scikit-learn sets such a limit. The report sets its own, around this call.
        with threadpool_limits(1) if owner is not detection else nullcontext():
            if not has_left:
                has_left.append(other.submit(ours.__exit__, None, None, None).result())
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, while_ours_ends)
    with ThreadPoolExecutor(1) as other:
        other.submit(ours.__enter__).result()
        call(*data)
    assert has_left
    assert blas_limits() == before


FORK_WHILE_SAMPLING = """
import os, signal, threading, time
import numpy as np
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info, threadpool_limits
from smote_geom import SmoteSimulator
from smote_geom._utils import single_threaded_blas

def limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

def hold_the_limit():
    with single_threaded_blas():
        inside.set()
        forked.wait()

def hold_the_lock():
    with single_threaded_blas(), single_threaded_blas._lock:
        inside.set()
        time.sleep(0.2)

def hold_a_cached_property():
    # Only Python 3.11 has this lock.
    with getattr(type(single_threaded_blas)._blas, "lock", threading.Lock()):
        inside.set()
        forked.wait()

def sample():
    SmoteSimulator().fit(np.eye(9)).sample(5)
    return SmoteSimulator(random_state=0).fit(np.eye(9)).sample(5).tolist()

threadpool_limits(2)
before, expected = limits(), sample()
for hold in (hold_the_limit, hold_the_lock, hold_a_cached_property):
    inside, forked = threading.Event(), threading.Event()
    thread = threading.Thread(target=hold)
    thread.start()
    assert inside.wait(20), hold.__name__
    if not (child := os.fork()):
        signal.alarm(20)
        del single_threaded_blas._blas
        os._exit(not (limits() == before and sample() == expected and limits() == before))
    forked.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0, hold.__name__
    assert limits() == before
"""


def run_script(script):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_samples_works_with_its_limits_intact():
    run_script(FORK_WHILE_SAMPLING)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_does_not_wait_for_numpys_global_generator():
    run_script("""
import os, signal, threading, numpy as np, smote_geom
inside, forked = threading.Event(), threading.Event()
def hold():
    with np.random.get_bit_generator().lock:
        inside.set()
        forked.wait()
threading.Thread(target=hold).start()
inside.wait()
signal.alarm(20)
if not os.fork():
    os._exit(0)
forked.set()
""")


def test_importing_and_sampling_do_not_load_the_bar_that_warns_in_notebooks():
    run_script("""
import sys, smote_geom
smote_geom.SmoteSimulator(k_neighbors=1).fit([[0.0], [1.0]]).sample(1)
assert "tqdm.autonotebook" not in sys.modules
""")


@pytest.mark.skipif(not blas_limits(), reason="this BLAS has no thread limit to keep")
def test_a_users_estimator_keeps_its_threads(Sampler, data):
    seen = []

    class Watching(NearestNeighbors):
        def kneighbors(self, *arguments, **keywords):
            seen.extend(blas_limits())
            return super().kneighbors(*arguments, **keywords)

    with threadpool_limits(2):
        Sampler(k_neighbors=Watching()).fit_resample(*data)
    assert set(seen) == {2}
