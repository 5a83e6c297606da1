"""Reads of files that are not ours. One that raises, or never returns, costs only its own result."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Thread, current_thread
from typing import Generic, NamedTuple, TypeVar

from ..base.slowness import stretched
from ..store import faults

T = TypeVar("T")
TIMEOUT = 2.0  # seconds, well inside the controller's watchdog
_stuck: dict[str, Thread] = {}


class Results(NamedTuple, Generic[T]):
    values: dict[str, T]
    errors: dict[str, str]  # for each of the others, what went wrong


def read_apart(reads: Mapping[str, Callable[[], T]]) -> Results[T]:
    """Each key names what is read, so that a read that is still stuck is not begun again."""
    values: dict[str, T] = {}
    errors: dict[str, str] = {}

    waiting = deque(key for key in reads if not (key in _stuck and _stuck[key].is_alive()))
    readers: dict[str, Thread] = {}

    def read_in_turn() -> None:
        with suppress(IndexError):
            while True:
                readers[key := waiting.popleft()] = current_thread()
                try:
                    values[key] = reads[key]()
                except Exception as error:
                    errors[key] = faults.describe(error)

    def start(count: int) -> list[Thread]:
        threads = [Thread(target=read_in_turn, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        return threads

    # Side by side they take three times the CPU, so the rest get threads of their own only if the first is held up.
    for first in (threads := start(min(1, len(waiting)))):
        first.join(TIMEOUT / 8)
    _wait(threads + start(len(waiting)))
    _stuck.update({key: each for key, each in dict(readers).items() if key not in values and key not in errors})
    done = dict(values)
    failed = {key: errors.get(key, "a read of its files does not return") for key in reads if key not in done}
    return Results(done, failed)


def _wait(threads: list[Thread]) -> None:
    """A slow machine is no hung mount: while the reads use the processor, they get a while longer."""
    began = time.monotonic()
    for thread in threads:
        thread.join(max(0, began + TIMEOUT / 2 - time.monotonic()))
    for thread in threads:
        while thread.is_alive() and time.monotonic() < began + stretched(2 * TIMEOUT):
            used = time.process_time()
            thread.join(TIMEOUT / 2)
            if thread.is_alive() and time.process_time() - used < TIMEOUT / 100:
                return
