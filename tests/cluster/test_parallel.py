import signal
import threading

import pytest

from planner.cluster.parallel import parallel_map


def test_results_keep_their_order_when_calls_nest():
    assert parallel_map(lambda n: sum(parallel_map(lambda m: m, range(n))), range(20)) == [
        sum(range(n)) for n in range(20)
    ]


@pytest.mark.parametrize("width", [2, 20])
def test_exactly_as_many_threads_run_as_asked(width):
    together = threading.Barrier(width, timeout=60)

    def meet(_):
        together.wait()
        return threading.get_ident()

    assert len(set(parallel_map(meet, range(width * 3), width=width))) == width


def test_a_failure_stops_new_work_and_waits_for_running_calls():
    both_running = threading.Barrier(2, timeout=60)
    failing, finished = [], []

    def work(number):
        if number == 0:
            failing.append(threading.current_thread())
            both_running.wait()
            raise ValueError("first")
        both_running.wait()
        failing[0].join()
        finished.append(number)

    with pytest.raises(ValueError, match="first"):
        parallel_map(work, range(10), width=2)
    assert finished == [1]


def test_ctrl_c_does_not_wait_for_running_calls():
    release = threading.Event()
    finished = []

    def work(number):
        if number == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)
        finished.append(number)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            parallel_map(work, range(10), width=2)
        assert finished == []
    finally:
        release.set()
        signal.signal(signal.SIGINT, before)
