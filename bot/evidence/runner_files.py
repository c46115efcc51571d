"""The files that decide which tests run, and how: makefiles, scripts, settings, and a part of some manifests."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..workspace.git import Blob, FileDiff, Git
from . import line_edits
from .commands import Commands, json_object
from .conventions import is_named, rule_for
from .texts import Texts

_BESIDE_THE_RUNNER = re.compile(r"((src|lib|tests?)/)?[^/]+")
_SETTINGS = re.compile(r"\.(ini|toml|cfg|json|ya?ml|[cm]?[jt]s)$|rc$")
_SAMPLE_PROJECT = re.compile(r"(^|/)(testdata|fixtures|__fixtures__|resources)/")


@dataclass(frozen=True)
class RunnerFile:
    """A file whose part about running the tests has changed."""

    change: FileDiff
    altered: list[str]  # as lines of a diff
    original: Blob | None  # head's file, with that part as it was
    is_only_about_tests: bool = True  # no dependency or the like changed with it


class RunnerFiles:
    def __init__(self, git: Git, texts: Texts, commands: Commands, added_paths: Collection[str]) -> None:
        self._git = git
        self._texts = texts
        self._commands = commands
        self._added_paths = added_paths

    def includes(self, change: FileDiff) -> bool:
        return self._runs_tests(change.old_path) or self._runs_tests(change.path)

    def examine(self, change: FileDiff) -> RunnerFile | None:
        """None if the change leaves the part about tests alone."""
        path = change.path if self._runs_tests(change.path) else change.old_path
        before = self._texts.of(change.old) if self._runs_tests(change.old_path) else ""
        after = self._texts.of(change.new) if self._runs_tests(change.path) else ""
        if keys := rule_for(path, "json_keys"):
            return self._package(change, json_object(before), json_object(after), keys)
        if pattern := rule_for(path, "sections"):
            return self._sections(change, before, after, re.compile(pattern, re.MULTILINE))
        if pattern := rule_for(path, "marks"):
            return self._marks(change, before, after, re.compile(pattern, re.MULTILINE))
        if program := rule_for(path, "scripts"):
            return self._script(change, before, after, program) if self._commands.uses(program) else None
        if _SETTINGS.search(path):
            return RunnerFile(change, self._altered_settings(before, after), change.old)
        return RunnerFile(change, self._altered_commands(before, after), change.old)

    def _runs_tests(self, path: str) -> bool:
        if _SAMPLE_PROJECT.search(path) and not path.endswith("junit-platform.properties"):
            return False
        if any(rule_for(path, kind) for kind in ("json_keys", "sections", "marks", "scripts")):
            return True
        is_shadow = is_named(path, "shadows") and any(
            _BESIDE_THE_RUNNER.fullmatch(path.removeprefix(f"{folder}/")) for folder in self._commands.folders
        )
        return is_shadow or is_named(path, "configs") or self._commands.configures_with(path)

    def _script(self, change: FileDiff, before: str, after: str, program: str) -> RunnerFile | None:
        if program in ("make", "just"):
            before = self._commands.rules_in(before)
            after = self._commands.rules_in(after)
        return None if before == after else RunnerFile(change, self._altered_commands(before, after), change.old)

    def _marks(self, change: FileDiff, old: str, new: str, pattern: re.Pattern[str]) -> RunnerFile | None:
        before = _matches(pattern, old)
        after = _matches(pattern, new)
        if before == after:
            return None
        altered = line_edits.in_marks(before, after)
        # Put back whole, the file would also lose a dependency that the new code needs.
        return RunnerFile(change, altered, change.old if altered else change.new, _rest_is_same(pattern, old, new))

    def _sections(self, change: FileDiff, old: str, new: str, pattern: re.Pattern[str]) -> RunnerFile | None:
        before = _matches(pattern, old)
        after = _matches(pattern, new)
        if before == after:
            return None
        mended = f"{pattern.sub('', new)}\n{before}\n".encode(errors="surrogateescape")
        original = self._git.store(mended) if change.new else change.old
        return RunnerFile(change, self._altered_settings(before, after), original, _rest_is_same(pattern, old, new))

    def _package(
        self, change: FileDiff, old: dict[str, Any], new: dict[str, Any], keys: list[str]
    ) -> RunnerFile | None:
        old_scripts = self._commands.scripts_in(old)
        new_scripts = self._commands.scripts_in(new)
        old_settings = {key: old[key] for key in keys if key in old}
        new_settings = {key: new[key] for key in keys if key in new}
        lost = [space for space in _workspaces(old) if space not in _workspaces(new)]
        if not change.old or (old_scripts == new_scripts and old_settings == new_settings and not lost):
            return None
        altered = self._altered_commands(_script_lines(old_scripts), _script_lines(new_scripts))
        altered += self._altered_settings(json.dumps(old_settings, indent=1), json.dumps(new_settings, indent=1))
        altered += [f"-workspaces: {space}" for space in lost]
        if not new:
            return RunnerFile(change, altered, change.old)
        mended = {key: value for key, value in new.items() if key not in keys} | old_settings
        if isinstance(scripts := new.get("scripts", {}), dict):
            mended["scripts"] = {name: run for name, run in scripts.items() if name not in new_scripts} | old_scripts
        if lost:
            mended["workspaces"] = old["workspaces"]
        if mended == old:
            return RunnerFile(change, altered, change.old)
        return RunnerFile(change, altered, self._git.store(json.dumps(mended, indent=2).encode()), False)

    def _altered_commands(self, before: str, after: str) -> list[str]:
        return line_edits.in_commands(before, after, self._added_paths)

    def _altered_settings(self, before: str, after: str) -> list[str]:
        return line_edits.in_settings(before, after, runs_commands=self._commands.uses("tox|hatch"))


def _matches(pattern: re.Pattern[str], text: str) -> str:
    return "\n".join(part.strip() for part in pattern.findall(text))


def _rest_is_same(pattern: re.Pattern[str], old: str, new: str) -> bool:
    return pattern.sub("", old).split() == pattern.sub("", new).split()


def _script_lines(scripts: dict[str, str]) -> str:
    return "\n".join(f"{name}:\n{scripts[name]}" for name in sorted(scripts))


def _workspaces(package: dict[str, Any]) -> list[Any]:
    spaces = package.get("workspaces")
    if isinstance(spaces, dict):
        spaces = spaces.get("packages")
    return spaces if isinstance(spaces, list) else []
