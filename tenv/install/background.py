"""Work on another thread, which never holds up Ctrl-C or a failure elsewhere."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

_AT_ONCE = 4


def start(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def start_each(work: Callable[[U], T], items: Iterable[U]) -> list[Future[T]]:
    """Start `work` on each item, a few at a time."""
    turns = threading.Semaphore(_AT_ONCE)
    futures = []
    for item in items:
        turns.acquire()
        futures.append(start(partial(work, item)))
        futures[-1].add_done_callback(lambda _: turns.release())
    return futures
