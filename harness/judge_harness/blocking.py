"""Runs the async core to its end from ordinary code."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any


def run_to_end[Value](work: Coroutine[Any, Any, Value]) -> Value:
    """Uses a thread of its own if this one has a loop already, as in Jupyter."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _on_thread(work)
    return asyncio.run(work)


def _on_thread[Value](work: Coroutine[Any, Any, Value]) -> Value:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(loop.run_until_complete, task)
        finished.add_done_callback(lambda _: loop.close())
        while not finished.done():
            try:
                wait([finished], timeout=0.2)
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(task.cancel)
    if task.cancelled():
        raise KeyboardInterrupt
    return task.result()
