"""Runs blocking calls on several threads."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], *, width: int = 8) -> list[Result]:
    """Returns `function(item)` for each item, in order, with up to `width` calls running at once.

    The first exception stops new calls, and is raised once the running ones end. Ctrl-C does not wait for them.
    ThreadPoolExecutor cannot do that: Python joins its threads at exit, and a request may block for a minute.
    """
    work = list(items)
    if len(work) <= 1:
        return [function(item) for item in work]
    waiting = enumerate(work)
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    lock = threading.Lock()

    def take() -> tuple[int, Item] | None:
        with lock:
            return None if failures else next(waiting, None)

    def run() -> None:
        for index, item in iter(take, None):
            try:
                results[index] = function(item)
            except BaseException as error:
                failures.append(error)

    threads = [threading.Thread(target=run, daemon=True) for _ in range(min(width, len(work)))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.2)  # Without a time-out, a signal delivered to another thread would not wake this one.
    except BaseException as interruption:
        failures.append(interruption)
        raise
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(work))]
