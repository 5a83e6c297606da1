"""Signals for a process that runs an event loop."""

import asyncio
from collections.abc import Callable


def on_signal(number: int, callback: Callable[[], object]) -> None:
    """Until the calling task ends. A loop closes its pipe before it drops a handler, and would log a late signal."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    loop.add_signal_handler(number, callback)
    task.add_done_callback(lambda _: loop.remove_signal_handler(number))
