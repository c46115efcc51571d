"""The trees of the two extra builds, as files to lay over a commit. The program itself is never swapped."""

import re

from ..workspace.git import Blob
from . import in_source
from .changed_tests import ChangedTests, ReadFile
from .code.pieces import Piece

Files = dict[str, Blob | None]

_PROSE = re.compile(r"\.(md|rst|adoc)$|(^|/)(CHANGE|HISTORY|NEWS|AUTHORS|README|LICEN[CS]E)[^/.]*(\.txt)?$")
_HOUSEKEEPING = re.compile(
    r"^\.github/|(^|/)(\.gitignore$|changelog\.d/|newsfragments/)"
    r"|(^|/)((dev|tests?)[-_/]requirements|requirements[-_/](dev|tests?))\.(txt|in)$"
)


def originals(tests: ChangedTests) -> Files:
    """Laid over head, these give base's tests."""
    removed: Files = {}
    written: Files = {}
    for read in tests.files:
        change = read.file.change
        if read.file.kind == "in_source":
            written |= _spliced(tests, read, change.path, tests_from=read.file.before, program=read.file.after)
        elif not _was_the_programs(read):
            removed[change.path] = None
            written[change.old_path] = change.old
    for runner in tests.runners:
        if runner.original != runner.change.new or runner.change.old_path != runner.change.path:
            removed[runner.change.path] = None
            written[runner.change.old_path] = runner.original
    return removed | written


def replacements(tests: ChangedTests) -> Files:
    """Laid over base, these give head's tests."""
    removed: Files = {}
    written: Files = {}
    for read in tests.files:
        change = read.file.change
        if read.file.kind == "in_source":
            written |= _spliced(tests, read, change.old_path, tests_from=read.file.after, program=read.file.before)
        elif not _was_the_programs(read):
            removed[change.old_path] = None
            written[change.path] = change.new
    for runner in tests.runners:
        if runner.is_only_about_tests:
            removed[runner.change.old_path] = None
            written[runner.change.path] = runner.change.new
    return removed | written


def changes_the_program(tests: ChangedTests) -> bool:
    others = [path for path in tests.other_paths if not _PROSE.search(path) and not _HOUSEKEEPING.search(path)]
    if others or any(map(_was_the_programs, tests.files)):
        return True
    return any(_changes_its_program(read) for read in tests.files if read.file.kind == "in_source")


def alters_what_stays(tests: ChangedTests) -> bool:
    """Whether an altered test cannot be put back: a doctest, or one in a source file that is gone."""
    if any(read.file.kind == "in_source" and not read.language and read.file.before for read in tests.files):
        return True
    pieces = [each.old for each in tests.matching.alterations if each.old]
    return not all(_can_be_swapped(piece, tests.by_old_path[piece.path], on_base=True) for piece in pieces)


def writes_what_stays(tests: ChangedTests) -> bool:
    """Whether a new test cannot be put on the old code."""
    return not all(_can_be_swapped(piece, tests.by_path[piece.path], on_base=False) for piece in tests.written)


def writes_what_can_be_swapped(tests: ChangedTests) -> bool:
    if any(tests.by_path[path].file.kind == "test" for path in tests.written_paths):
        return True
    return any(_can_be_swapped(piece, tests.by_path[piece.path], on_base=False) for piece in tests.written)


def _was_the_programs(read: ReadFile) -> bool:
    """It was moved in among the tests."""
    return bool(read.file.change.old) and read.file.before is None


def _can_be_swapped(piece: Piece, read: ReadFile, *, on_base: bool) -> bool:
    file = read.file
    if file.kind != "in_source":
        return True
    if not file.before or not file.after or piece.kind == "example":
        return False
    return piece.statement.lines[0] in in_source.lines_of_tests(file.before if on_base else file.after, piece.language)


def _spliced(tests: ChangedTests, read: ReadFile, path: str, *, tests_from: str | None, program: str | None) -> Files:
    if not read.language or tests_from is None or program is None or read.has_same_pieces:
        return {}
    source = in_source.with_tests_of(tests_from, program, read.language)
    if source.split() == program.split():
        return {}
    return {path: tests.git.store(source.encode(errors="surrogateescape"))}


def _changes_its_program(read: ReadFile) -> bool:
    if not read.language:
        return True
    before = in_source.program_in(read.file.before or "", read.language)
    after = in_source.program_in(read.file.after or "", read.language)
    return before != after and not _PROSE.search(read.file.change.path)
