"""The tests in a diff: its files, sorted and read, and what became of each old piece."""

import logging
import re
from dataclasses import dataclass, field
from functools import cached_property

from ..workspace.git import GITLINK, Git, paths_in
from . import in_source, line_edits
from .code.matching import match, reaches_other_tests
from .code.parser import Unreadable
from .code.pieces import Piece, pieces_of
from .commands import TESTING, Commands
from .conventions import Language, is_test, language_of
from .runner_files import RunnerFile, RunnerFiles
from .test_files import TestFile, TestFiles
from .texts import Texts, is_unread

log = logging.getLogger(__name__)

# Among the tests, these are put back with them, but test nothing.
_SETTINGS = re.compile(r"(^|/)(\.[^/]+|[jt]sconfig[^/]*\.json|[^/]+\.(opts|config\.\w+)|package\.json|ruff\.toml)$")


@dataclass(frozen=True)
class ReadFile:
    """A file with its pieces on both sides. Without a language, it is compared line by line."""

    file: TestFile
    language: Language | None = None
    old: list[Piece] = field(default_factory=list)
    new: list[Piece] = field(default_factory=list)

    @property
    def has_same_pieces(self) -> bool:
        return [(each.name, each.statement.text) for each in self.old] == [
            (each.name, each.statement.text) for each in self.new
        ]


class ChangedTests:
    def __init__(self, git: Git, base: str, head: str, verify_cmd: str | None) -> None:
        self.git = git
        self._base = base
        self.files: list[ReadFile] = []
        self.runners: list[RunnerFile] = []
        self.other_paths: list[str] = []
        changes = git.changes(base, head)
        self.added_paths = [change.path for change in changes if not change.old]
        texts = Texts(git, base)
        self._commands = Commands(verify_cmd or "", texts.on_base)
        runner_files = RunnerFiles(git, texts, self._commands, self.added_paths)
        test_files = TestFiles(texts, self._commands)
        for change in changes:
            if any(blob and blob.mode == GITLINK for blob in (change.old, change.new)):
                self.other_paths.append(change.path)
            elif runner_files.includes(change):
                runner = runner_files.examine(change)
                self.runners += [runner] if runner else []
                self.other_paths += [] if runner and runner.is_only_about_tests else [change.path]
            elif file := test_files.examine(change):
                self.files.append(_read(file))
            else:
                self.other_paths.append(change.path)

        self.by_old_path = {read.file.change.old_path: read for read in self.files if read.file.change.old}
        self.by_path = {read.file.change.path: read for read in self.files if read.file.change.new}
        # New code reaches old tests from their own file, or from a helper.
        self._shared = {
            read.file.change.path: read.file.change.old_path
            for read in self.files
            if read.old or (read.file.kind == "helper" and self.base_has_tests)
        }
        old = [piece for read in self.files for piece in read.old]
        new = [piece for read in self.files for piece in read.new]
        self.matching = match(old, new, self._shared)

    @cached_property
    def base_has_tests(self) -> bool:
        """A project's first tests, and their settings, can hide nothing."""
        if any(read.old or (read.file.kind == "test" and read.file.before) for read in self.files):
            return True
        if any(line.startswith("-") for runner in self.runners for line in runner.altered):
            return True
        paths = paths_in(self.git.run("ls-tree", "-r", "-z", "--name-only", self._base))
        if any(is_test(path) or path.endswith(".rs") for path in paths):
            return True
        return any(
            self._commands.operands_for(path) or self._commands.starts(path) for path in filter(TESTING.search, paths)
        )

    @cached_property
    def changed(self) -> list[Piece]:
        """Old pieces with other content, in their new form."""
        return [new for old, new in self.matching.pairs.items() if old.statement.text != new.statement.text]

    @cached_property
    def written(self) -> list[Piece]:
        """A new helper or import alone is no new test, but a table with a new row is. So is a script's new line."""
        scripts = {path for path, read in self.by_path.items() if not any(piece.kind == "test" for piece in read.new)}
        tests = [piece for piece in self.matching.added if piece.kind in ("test", "example")]
        lines = [piece for piece in self.matching.added if piece.kind == "support" and piece.path in scripts]
        return tests + lines + self.changed

    @cached_property
    def written_paths(self) -> set[str]:
        paths = {piece.path for piece in self.written}
        for path, read in self.by_path.items():
            if not read.language and (read.file.after or "").strip() and read.file.after != read.file.before:
                paths.add(path)
        return {path for path in paths if self.by_path[path].file.kind != "helper" and not _SETTINGS.search(path)}

    @property
    def only_adds_whole_tests(self) -> bool:
        """If so, an old test that still runs is the test that it was. Whole tests may also be renamed or moved."""
        if self.matching.alterations or self.runners or self.changed:
            return False
        if any(read.file.before is not None and not read.language for read in self.files):
            return False
        support = [piece for piece in self.matching.added if piece.kind == "support"]
        beside_old_tests = [piece for piece in support if piece.path in self._shared]
        return not any(map(reaches_other_tests, support)) and not any(each.runs_by_itself for each in beside_old_tests)


def _read(file: TestFile) -> ReadFile:
    change = file.change
    language = language_of(change.path if file.after is not None else change.old_path)
    if file.kind == "in_source":
        language = language or language_of(".py")  # a document with doctests
    before = file.before or ""
    after = file.after or ""
    if not language or is_unread(before) or is_unread(after):
        return ReadFile(file)
    if language.lexer == "json" and line_edits.is_recorded_output(change.path):
        return ReadFile(file)
    find = in_source.tests_in if file.kind == "in_source" else pieces_of
    try:
        old = list(find(change.old_path, before, language))
        new = list(find(change.path, after, language))
    except Unreadable as error:
        log.debug("%r is compared line by line, as %s.", change.path, error)
        return ReadFile(file)
    return ReadFile(file, language, old, new)
