"""Runs blocking calls side by side."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], *, width: int = 8) -> list[Result]:
    """The results in the order of the items.

    The first exception stops new work and is raised once the running calls end. Ctrl-C does not wait for them:
    that is why this is not a ThreadPoolExecutor, whose threads are joined at exit.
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
                thread.join(0.2)  # A signal that lands on another thread does not wake an endless wait.
    except BaseException as interruption:
        failures.append(interruption)
        raise
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(work))]
