"""What a repository's own files say about how it is built. The recipes ask these questions."""

import json
import re
import tomllib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import Mistake

TEST_SETS = ("test", "tests", "testing", "dev")
REQUIREMENT_FILES = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")


class Project:
    def __init__(self, root: Path) -> None:
        self._root = root

    def has(self, *names: str) -> str | None:
        """The first of these files that exists."""
        return next((name for name in names if (self._root / name).is_file()), None)

    def mentions(self, name: str, pattern: str) -> bool:
        return bool(re.search(pattern, self._text(name), re.MULTILINE))

    @cached_property
    def scripts(self) -> list[str]:
        """The scripts of package.json that check the project. `npm init` leaves a `test` that only fails."""
        scripts = self._table("package.json", json.loads, "scripts")
        return [name for name in ("build", "test") if name in scripts and "no test specified" not in str(scripts[name])]

    def pinned(self, manager: str) -> str | None:
        """The version of pnpm or yarn that package.json asks for."""
        field = str(self._table("package.json", json.loads).get("packageManager"))
        match = re.match(rf"{manager}@(\d[\w.-]*)", field)
        return match[1] if match else None

    @cached_property
    def is_python_package(self) -> bool:
        return bool(self.has("setup.py") or {"project", "build-system"} & self._pyproject().keys())

    @cached_property
    def test_extra(self) -> str | None:
        return _test_set(self._pyproject("project", "optional-dependencies"))

    @cached_property
    def test_group(self) -> str | None:
        return _test_set(self._pyproject("dependency-groups"))

    @cached_property
    def requirement_files(self) -> list[str]:
        for_tests = self.has(*(shape.format(name) for name in TEST_SETS for shape in REQUIREMENT_FILES))
        return [name for name in (self.has("requirements.txt"), for_tests) if name]

    def _pyproject(self, *keys: str) -> dict[str, Any]:
        return self._table("pyproject.toml", tomllib.loads, *keys)

    def _table(self, name: str, parse: Callable[[str], Any], *keys: str) -> dict[str, Any]:
        try:
            value = parse(self._text(name)) if self.has(name) else {}
        except ValueError as error:
            raise Mistake(f"{name} cannot be read ({error}).", "Mend it, then run `ccx-loop init` again.") from None
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    def _text(self, name: str) -> str:
        return (self._root / name).read_text("utf-8-sig", "replace") if self.has(name) else ""


def _test_set(names: dict[str, Any]) -> str | None:
    return next((name for name in TEST_SETS if name in names), None)
