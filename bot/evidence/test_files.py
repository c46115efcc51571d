"""Tells the files that hold tests from the program's, by `conventions.toml` and by VERIFY_CMD."""

import logging
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from ..workspace.git import Blob, FileDiff
from .code.parser import Unreadable
from .code.pieces import pieces_of
from .commands import TESTING, Commands
from .conventions import is_named, is_test, language_of
from .texts import Texts

log = logging.getLogger(__name__)

_NOT_A_TEST = re.compile(r"(^|/)(README[^/]*|requirements[^/]*\.(txt|in)|\.git\w+|[^/]*\.lock|package-lock\.json)$")
_DOCUMENT = re.compile(r"\.(md|rst|txt)$")
_TESTS_SOMETHING = re.compile(
    r"^assert\b|^\s*(import|from) (pytest|unittest)\b|['\"](node:test|(node:)?assert(/strict)?|pytest)['\"]"
    r"|^[ \t]*(\S+ -m |npx |uv run )?(pytest|unittest|jest|mocha|vitest|(go|cargo|npm|make) test)\b|\| *(diff|cmp) ",
    re.MULTILINE,
)


@dataclass(frozen=True)
class TestFile:
    """A changed file that holds tests, or their helpers or data. A side that is none has None for its text."""

    __test__ = False  # pytest would take it for a test class

    change: FileDiff
    kind: Literal["test", "helper", "in_source"]
    before: str | None
    after: str | None

    @cached_property
    def lines_before(self) -> list[str]:
        return (self.before or "").split("\n")

    @cached_property
    def lines_after(self) -> list[str]:
        return (self.after or "").split("\n")


class TestFiles:
    __test__ = False

    def __init__(self, texts: Texts, commands: Commands) -> None:
        self._texts = texts
        self._commands = commands

    def examine(self, change: FileDiff) -> TestFile | None:
        if is_named(change.old_path, "helpers") or is_named(change.path, "helpers"):
            return TestFile(change, "helper", self._text(change.old), self._text(change.new))
        was_test = self._is_test(change.old_path, change.old)
        if change.old and change.new and change.old_path == change.path:
            is_now = was_test
        else:
            # A file can stay in its folder, and still lose the name that runners look for.
            lost_its_name = is_named(change.old_path, "tests") and not is_named(change.path, "tests")
            is_now = self._is_test(change.path, change.new) and not lost_its_name
        if not was_test and not is_now:
            return self._in_source(change)
        before = self._text(change.old) if was_test else None
        after = self._text(change.new) if is_now else None
        return TestFile(change, "test", before, after)

    def _is_test(self, path: str, blob: Blob | None) -> bool:
        if not blob or _NOT_A_TEST.search(path):
            return False
        if is_test(path) or any(fnmatchcase(path.rpartition("/")[2], glob) for glob in self._pytest_globs):
            return True
        if operands := self._commands.operands_for(path):
            return any(map(TESTING.search, operands)) or _is_mostly_tests(path, self._texts.of(blob))
        if not self._commands.starts(path) or self._commands.examines_output_of(path):
            return False
        # A started file that shows no sign of testing is the program itself, which is never put back.
        return bool(TESTING.search(path) or _TESTS_SOMETHING.search(self._texts.of(blob)))

    @cached_property
    def _pytest_globs(self) -> list[str]:
        settings = "".join(self._commands.files_called("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"))
        globs = re.findall(r"[\w*.-]+\.py", "".join(re.findall(r"(?m)^python_files\b.*(?:\n[ \t].*)*", settings)))
        return [glob for glob in globs if TESTING.search(glob)]

    def _in_source(self, change: FileDiff) -> TestFile | None:
        is_document = bool(_DOCUMENT.search(change.path)) and "doctest" in self._commands.text
        language = language_of(".py" if is_document else change.path)
        if not language or not language.has_tests_in_source:
            return None
        file = TestFile(change, "in_source", self._text(change.old), self._text(change.new))
        both = f"{file.before}\n{file.after}"
        return file if language.in_source.search(both) or language.examples.search(both) else None

    def _text(self, blob: Blob | None) -> str | None:
        return self._texts.of(blob) if blob else None


def _is_mostly_tests(path: str, text: str) -> bool:
    language = language_of(path)
    if not language or not re.search(r"(?i)test|\bit\b", text):
        return False
    try:
        kinds = [piece.kind for piece in pieces_of(path, text, language)]
    except Unreadable as error:
        log.debug("%r cannot be read as code, as %s.", path, error)
        return False
    return kinds.count("test") > kinds.count("support")
