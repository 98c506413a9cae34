"""Thread pools and progress reporting. numpy and pyarrow release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn
lazy from concurrent.futures import ThreadPoolExecutor

from treecli.messages import Message


class ProgressReporter:
    """Receives the progress of long tasks. This base class discards it."""

    def report_progress(self, task: Message, fraction: float | None) -> None:
        """Report that `fraction` of `task` is done, from 0 to 1, or `None` if that is unknown."""

    def report_note(self, note: Message) -> None:
        """Report a note that the user needs before the result is ready."""


@dataclass(frozen=True)
class ExecutionContext:
    """The resources for a task. They never affect its result."""

    thread_count: int = 1
    progress: ProgressReporter = field(default_factory=ProgressReporter)


def count_cpus() -> int:
    return os.process_cpu_count() or 1


def _raise_error(error: Exception) -> NoReturn:
    raise error


def map_streaming[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int
) -> Iterator[Result]:
    """Yield `function(item)` for each item in order, computing only a few results ahead.

    An exception from `items` is raised after the results of the earlier items, so the first error
    in a file is the one reported.
    """
    if thread_count == 1:
        yield from map(function, items)
        return

    def generate_tasks() -> Iterator[Callable[[], Result]]:
        try:
            for item in items:
                yield partial(function, item)
        except Exception as error:
            yield partial(_raise_error, error)

    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(lambda task: task(), generate_tasks(), buffersize=thread_count + 1)


def map_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], thread_count: int
) -> list[Result]:
    """Return `function(item)` for every item."""
    if thread_count == 1 or len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(function, items))


def start_task[Result](function: Callable[[], Result], in_thread: bool) -> Callable[[], Result]:
    """Return a function that gives the result of `function`, which may have run meanwhile."""
    if not in_thread:
        return function
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function)
    pool.shutdown(wait=False)
    return future.result
