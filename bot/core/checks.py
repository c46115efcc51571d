"""What the extra builds showed about a change's tests."""

from typing import Annotated, Literal

from pydantic import Field

from .builds import Build
from .model import Model
from .results import TestResults


class Passed(Model):
    kind: Literal["passed"] = "passed"


class Failed(Model):
    kind: Literal["failed"] = "failed"
    build: Build | None = None  # None if results per test settled it without one
    tests: list[str] = []  # those that fail, where their names are known


class Inconclusive(Model):
    kind: Literal["inconclusive"] = "inconclusive"
    why: Literal["in_place", "in_source", "timed_out", "could_not_start", "red_baseline", "no_build"]


class NotNeeded(Model):
    kind: Literal["not_needed"] = "not_needed"


Check = Annotated[Passed | Failed | Inconclusive | NotNeeded, Field(discriminator="kind")]


class TestEdits(Model):
    """What the diff alone says about the tests."""

    __test__ = False  # pytest would take it for a test class

    touched: list[str] = []  # existing tests, and what runs them, that differ at all
    new: list[str] = []  # files with new or changed tests
    # Those of `touched` where more happened than adding, renaming or moving tests. Each has a digest of just that,
    # which stays the same while later commits leave it alone.
    altered: dict[str, str] = {}
    excerpt: str = ""  # the altered lines, as a short diff
    conditional_skips: bool = False  # it adds skips, and every one depends on a condition


class TestChecks(Model):
    __test__ = False

    original_tests: Check  # passed: base's tests pass on the new code
    new_tests: Check  # passed: the new tests fail on the old code, as they should
    new_tests_before: TestResults | None = None  # just the new and changed tests, on the old code
    new_tests_after: TestResults | None = None  # the same tests, on head
