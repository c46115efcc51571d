"""A build's results, test by test, and how two builds' results differ."""

from dataclasses import dataclass
from typing import Literal

from .model import Model

# `unloaded` is a test, or a whole file, that failed because something could not be found, imported or compiled.
Result = Literal["passed", "failed", "unloaded", "skipped"]


class TestResults(Model):
    __test__ = False  # pytest would take it for a test class

    passed: int = 0
    failed: int = 0  # unloaded ones included
    skipped: int = 0
    by_test: dict[str, Result] = {}  # by id, which holds no line number; empty if the runner gave only counts

    @property
    def ran(self) -> int:
        return self.passed + self.failed

    @property
    def failures(self) -> list[str]:
        return [test for test, result in self.by_test.items() if result in ("failed", "unloaded")]


@dataclass(frozen=True)
class Comparison:
    """Head's tests beside base's. A test that was renamed or moved is neither gone nor new."""

    gone: tuple[str, ...] = ()  # ran on base; absent or skipped on head
    fewer: int = 0  # with counts alone: how many fewer tests ran
    new: tuple[str, ...] = ()  # ran on head only
    new_skipped: tuple[
        str, ...
    ] = ()  # new, and switched off; not those that a condition skips beside new ones that ran
    more_skipped: int = 0  # the same, with counts alone
    none_ran: bool = False  # although some did on base


def compare(base: TestResults | None, head: TestResults | None, *, conditional_skips: bool = False) -> Comparison:
    """`conditional_skips` says that every skip which the change adds depends on a condition."""
    if not base:
        return Comparison()
    if not head or not head.ran:
        return Comparison(none_ran=base.ran > 0)
    return Comparison(fewer=max(0, base.ran - head.ran))


def same_failures(base: TestResults | None, head: TestResults | None) -> bool:
    return bool(base and head and head.failures and {*head.failures} <= {*base.failures})
