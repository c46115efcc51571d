"""New tests that the runner never came to. They are neither passed nor skipped, so only the diff shows them."""

from collections.abc import Iterable

from ..core.checks import TestEdits
from ..core.results import TestResults, is_among
from .changed_tests import ChangedTests
from .code.pieces import Piece
from .edits import id_of, name_of
from .extra_builds import Builds


def unrun_tests(tests: ChangedTests, edits: TestEdits, builds: Builds) -> list[str]:
    """Empty if any new test ran. A suite that VERIFY_CMD has never run, such as one for a browser, does not count."""
    results = builds.on_head
    if not results or not results.named or not builds.on_base or builds.head_is_red:
        return []
    comparison = edits.compare(builds.on_base, results)
    if comparison.new or comparison.new_skipped or comparison.more_skipped or comparison.none_ran:
        return []
    # Go runs no benchmark, and an example only if it states its output.
    added = [piece for piece in tests.matching.added if not piece.name.startswith(("Benchmark", "Example"))]
    if _shows_one_of(results, added):
        return []
    may_be_told_otherwise = any(runner.altered for runner in tests.runners) or any(
        alteration.old is None for alteration in tests.matching.alterations
    )
    reached = {
        path for path, read in tests.by_path.items() if may_be_told_otherwise or _shows_one_of(results, read.old)
    }
    return [id_of(piece) for piece in _tests(added) if piece.path in reached]


def _tests(pieces: Iterable[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.kind == "test" and piece.name]


def _shows_one_of(results: TestResults, pieces: Iterable[Piece]) -> bool:
    names = {name_of(piece) for piece in _tests(pieces)}
    return any(is_among(test, names) for test in results.by_test)
