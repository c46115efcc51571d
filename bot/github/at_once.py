"""Requests that do not depend on each other share one wait."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def at_once(*works: Callable[[], T]) -> list[T]:
    """Their results, in order. All of them end before the first one's failure is raised."""
    with ThreadPoolExecutor(max_workers=len(works)) as pool:
        started = [pool.submit(work) for work in works]
    return [each.result() for each in started]
