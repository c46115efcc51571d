"""What a file's name, and the words of a request, say about it."""

import fnmatch
import re
from collections.abc import Iterable

from .paths import name_of

CACHES = (
    *("__pycache__", "*.pyc", "*.egg-info", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
    *(".tox", ".nox", ".venv", ".coverage", ".coverage.*"),
    *("node_modules", ".nyc_output", ".eslintcache", "*.tsbuildinfo"),
    *("*.class", "*.o", ".gradle", ".DS_Store", ".ccx-loop"),
)
CACHE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")  # a folder that holds one says of itself that it is a cache

TEST_OUTPUT = re.compile(r"(^|/)((junit|TEST-)[^/]*\.xml|coverage\.(xml|json|out)|lcov\.info|nohup\.out|htmlcov/.*)$")
LOCK_FILE = re.compile(r"([.-]lock(b|\.json|\.yaml|\.hcl|file)?|(^|/)(go\.sum|npm-shrinkwrap\.json))$")
SNAPSHOT = re.compile(r"(__snapshots__|-snapshots)/|\.(snap|ambr|golden)$")
FIXTURE = re.compile(r"fixture|test_?data/|(^|/)(tests?|specs?|__tests__)/(.*/)?(node_modules|data)/")
NEVER_A_FIXTURE = re.compile(r"__pycache__/|\.\w+_cache/|\.DS_Store$|\.egg-info/|\.venv/")
SPOKEN_OF_AS = {LOCK_FILE: re.compile(r"\block[ -]?files?\b", re.I), SNAPSHOT: re.compile(r"\bsnapshots?\b", re.I)}
# Tools write these beside a project's own, so sharing such an ending with a tracked file says nothing.
DATA_SUFFIXES = ("", ".json", ".xml", ".html", ".txt", ".log", ".out", ".lock", ".yaml")


def as_pattern(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def is_generated_source(path: str) -> bool:
    """A lock file, a snapshot or a fixture: a tool may write it, and yet it belongs in a repository."""
    kinds = (LOCK_FILE, SNAPSHOT, FIXTURE)
    return any(kind.search(path) for kind in kinds) and not NEVER_A_FIXTURE.search(path)


def is_test_output(path: str) -> bool:
    return bool(TEST_OUTPUT.search(path)) and not FIXTURE.search(path)


class Words:
    """What was asked of the implementer, and what it answered."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._kinds = [kind for kind, spoken in SPOKEN_OF_AS.items() if spoken.search(text)]
        self.paths = {word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w@+./-]+", text) if "/" in word}

    def ask_for(self, path: str, *, hidden: bool, by_name: bool) -> bool:
        """`hidden` files are ignored or caches. `by_name`: its name alone could mean no other file.

        People name logs, programs and libraries all the time, and do not mean them to be committed.
        """
        if is_generated_source(path):
            spoken_of = any(kind.search(path) for kind in self._kinds)
            return spoken_of or self._has(path) or (by_name and self._has(name_of(path).rstrip("/")))
        if hidden:
            return "node_modules/" in path and "fixture" in self._text.lower() and path in self.paths
        if is_test_output(path) or path.endswith(".log"):
            return False
        names = [path, name_of(path)] if by_name else [path]
        return any(self._has(name) for name in names if "." in name or "/" in name)

    def _has(self, name: str) -> bool:
        return name in self._text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", self._text))
