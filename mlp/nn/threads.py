"""Threads that take runs from a queue. Runs share only their data, so none can affect another."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mlp.nn.products import team

Job = TypeVar("Job")
Done = TypeVar("Done")
_own = threading.local()


class Cancelled(Exception):
    """Ends a thread whose caller has gone, as after Ctrl-C."""


def check_cancelled() -> None:
    if _own.cancelled.is_set():
        raise Cancelled


def in_threads(work: Callable[[Job], Done], jobs: Sequence[Job], cores: int) -> Iterator[Done]:
    """`work(job)` for each job, as they end. Cores with no job left help with large products.

    The caller's thread only waits, so Ctrl-C reaches it at once.
    """
    waiting, cancelled = iter(list(jobs)), threading.Event()
    answers: queue.SimpleQueue[Done | BaseException] = queue.SimpleQueue()
    busy = set(range(min(cores, len(jobs))))

    def serve(number: int) -> None:
        _own.cancelled = cancelled
        team.pool, team.spare = helpers, lambda: cores // len(busy) - 1
        try:
            for job in waiting:
                check_cancelled()
                answers.put(work(job))
        except BaseException as error:
            answers.put(error)
        finally:
            busy.discard(number)

    helpers = ThreadPoolExecutor(cores)
    threads = [threading.Thread(target=serve, args=(n,), daemon=True) for n in sorted(busy)]
    try:
        for thread in threads:
            thread.start()
        for _ in jobs:
            yield _next(answers)
    finally:
        cancelled.set()
        for thread in threads:
            thread.join(0.3)


def _next(answers: "queue.SimpleQueue[Done | BaseException]") -> Done:
    while True:
        try:
            answer = answers.get(timeout=0.2)  # On Windows, Ctrl-C cannot end an endless wait.
        except queue.Empty:
            continue
        if isinstance(answer, BaseException):
            raise answer
        return answer
