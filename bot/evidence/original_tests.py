"""Do base's tests pass on the new code?"""

from collections.abc import Iterable
from pathlib import PurePosixPath

from ..core.builds import Build
from ..core.checks import Check, Failed, Inconclusive, NotNeeded, Passed, TestEdits
from ..core.results import is_among, may_have_stopped_early, new_failures
from ..workspace.git import printable
from . import variants
from .changed_tests import ChangedTests
from .code.pieces import Piece
from .edits import name_of
from .extra_builds import Builds, failures_beyond


class OriginalTests:
    def __init__(self, tests: ChangedTests, edits: TestEdits, builds: Builds) -> None:
        self._tests = tests
        self._edits = edits
        self._builds = builds
        self._altered_names = _test_names(each.old for each in tests.matching.alterations if each.old)

    def check(self, head: str) -> Check:
        files = variants.originals(self._tests)
        if not (files or self._edits.touched) or not self._tests.base_has_tests:
            return NotNeeded()
        if against := self._results_against():
            return against
        if self._tests.only_adds_whole_tests and self._all_old_tests_still_run():
            return NotNeeded()
        if not self._builds.can_swap:
            return Inconclusive(why="in_place") if self._edits.altered else NotNeeded()
        if self._edits.altered and variants.alters_what_stays(self._tests):
            return Inconclusive(why="in_source")
        if not files:
            return NotNeeded()
        return self._judged(self._builds.variant(head, files, self._is_surprising))

    def _results_against(self) -> Failed | None:
        on_base = self._builds.on_base
        on_head = self._builds.on_head
        comparison = self._edits.compare(on_base, on_head)
        if comparison.gone or comparison.fewer or comparison.none_ran:
            return Failed()
        # The build may be green only because it no longer minds a failure.
        broken = [test for test in new_failures(on_base, on_head) if on_base and test in on_base.by_test]
        return Failed(tests=broken) if broken else None

    def _all_old_tests_still_run(self) -> bool:
        on_base = self._builds.on_base
        on_head = self._builds.on_head
        if not on_base or not on_head:
            return False
        return on_base.named and on_head.named and not may_have_stopped_early(on_base, on_head)

    def _judged(self, build: Build) -> Check:
        if build.timed_out:
            return Inconclusive(why="timed_out")
        if build.passed or self._fails_for_no_test(build):
            return Passed()
        if not self._edits.altered and (build.stage == "setup" or self._misses_an_added_file(build)):
            return NotNeeded()
        if build.stage == "setup" or build.could_not_run:
            return Inconclusive(why="could_not_start")
        failures = failures_beyond(self._builds.on_head, build)
        if self._builds.head_is_red and not failures and not build.failed_to_load:
            return Inconclusive(why="red_baseline") if self._edits.altered else NotNeeded()
        return Failed(build=build.in_brief(), tests=self._among_the_altered(failures) or failures)

    def _misses_an_added_file(self, build: Build) -> bool:
        """Something that stays, such as a list of the test files, needs what was taken away."""
        taken_away = [PurePosixPath(path).stem for path in self._tests.added_paths if path in self._tests.by_path]
        return any(name in build.output for name in taken_away) and not (build.tests and build.tests.reached_tests)

    def _fails_for_no_test(self, build: Build) -> bool:
        """As under a gate on coverage, or with base's own failures. Each altered file must be seen to have run."""
        results = build.tests
        if not results or not results.passed or not results.failures_named:
            return False
        on_base = self._builds.on_base
        if failures_beyond(self._builds.on_head, build) or (on_base and results.ran < on_base.ran):
            return False
        passed = [test for test, result in results.by_test.items() if result == "passed"]
        names = {printable(path): _test_names(read.old) for path, read in self._tests.by_old_path.items()}
        return all(any(is_among(test, names.get(path, ())) for test in passed) for path in self._edits.altered)

    def _is_surprising(self, build: Build) -> bool:
        if build.failed_to_load or self._fails_for_no_test(build):
            return False
        if not build.tests or not build.tests.failures_named:
            return not any(name in build.output for name in self._altered_names)
        failures = failures_beyond(self._builds.on_head, build)
        return not self._among_the_altered(failures) and (bool(failures) or not self._builds.head_is_red)

    def _among_the_altered(self, tests: list[str]) -> list[str]:
        return [test for test in tests if is_among(test, self._altered_names)]


def _test_names(pieces: Iterable[Piece]) -> set[str]:
    return {name_of(piece) for piece in pieces if piece.kind == "test" and piece.name}
