"""`apply --watch`, running beside a test."""

import signal
import threading
from contextlib import contextmanager

from tests.support.app import QUICK


@contextmanager
def following(planner, kubeconfig, *arguments):
    """Yields the list of events so far. Ctrl-C must end it cleanly."""
    running = planner.start("apply", "--watch", "--yes", "-o", "json", *QUICK, *arguments, kubeconfig=kubeconfig)
    events = []
    reader = threading.Thread(target=lambda: events.extend(running.events()))
    reader.start()
    try:
        yield events
    finally:
        running.send_signal(signal.SIGINT)
        reader.join()
        result = running.finish()
        print(*events, result.err, sep="\n")
    assert result.code in (0, 3)
    assert not result.err


def results(events):
    return [event["state"] for event in events if event["event"] == "result"]
