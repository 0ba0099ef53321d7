import joblib
import pytest

from boxwood.runtime.threads import run_tasks, thread_count


def test_all_cores_unless_capped(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert thread_count(None) == thread_count(-1) == joblib.cpu_count()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(-2), thread_count(5)) == (1, 1, 5)


def test_each_task_runs_once():
    done = []
    run_tasks(lambda worker, task: done.append((task, worker)), range(500), 4)
    assert sorted(task for task, _ in done) == list(range(500))
    assert {worker for _, worker in done} <= {0, 1, 2, 3}


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda _, task: 1 / (task - 250), range(500), 4)
