"""Answers questions about a path from `conventions.toml`."""

import re
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any, Literal

_NEVER = "(?!)"
_PATTERNS = ("test", "suite", "skip", "skip_if", "in_source", "examples")


@dataclass(frozen=True)
class Language:
    lexer: str
    ends: Literal["semicolon", "line", "indentation"]
    test: re.Pattern[str]
    suite: re.Pattern[str]
    skip: re.Pattern[str]
    skip_if: re.Pattern[str]
    in_source: re.Pattern[str]
    examples: re.Pattern[str]

    @property
    def has_tests_in_source(self) -> bool:
        return self.in_source.pattern != _NEVER or self.examples.pattern != _NEVER


def is_test(path: str) -> bool:
    folders = PurePosixPath(path).parts[:-1]
    return is_named(path, "tests") or any(is_named(folder, "folders") for folder in folders)


def is_named(path: str, kind: str) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatchcase(name, glob) for ecosystem in _table() for glob in ecosystem.get(kind, ()))


def rule_for(path: str, kind: str) -> Any:
    name = path.rpartition("/")[2]
    rules = (rule for each in _table() for glob, rule in each.get(kind, {}).items() if fnmatchcase(name, glob))
    return next(rules, None)


def language_of(path: str) -> Language | None:
    name = path.rpartition("/")[2]
    for code in (ecosystem["code"] for ecosystem in _table()):
        for glob, lexer in code["lexers"].items():
            if fnmatchcase(name, glob):
                patterns = {key: re.compile(code.get(key, _NEVER), re.MULTILINE) for key in _PATTERNS}
                return Language(lexer, code["ends"], **patterns)
    return None


@cache
def _table() -> list[dict[str, Any]]:
    return list(tomllib.loads((files(__package__) / "conventions.toml").read_text(encoding="utf-8")).values())
