import threading
from itertools import count

from unlid.threads import in_threads


def test_results_keep_their_order_and_jobs_are_drawn_lazily():
    jobs = count()
    results = in_threads(lambda job: job * job, jobs, 3, ahead=2)
    assert [next(results) for _ in range(10)] == [job * job for job in range(10)]
    results.close()
    assert next(jobs) == 14


def test_the_initializer_runs_on_every_thread_before_its_work():
    local = threading.local()
    results = in_threads(lambda _: local.ready, range(9), 3, 1, lambda: setattr(local, "ready", 1))
    assert list(results) == [1] * 9
