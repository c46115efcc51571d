"""Sorts a change's files into tests, what runs them, and the rest, by `conventions.toml`."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

from ..workspace.git import GITLINK, Blob, Change, Git, paths_in
from .scripts import started_by

_BUILT_FILE = re.compile(r"(\w+)\.(?:c|cc|cpp|cxx|h|hpp|o)$")
LARGEST_MANIFEST = 2 << 20


@dataclass
class TestChanges:
    touched: list[str] = field(default_factory=list)  # existing tests, and what runs them
    new: list[str] = field(default_factory=list)  # tests that were added or given new content
    touched_in_source: list[str] = field(default_factory=list)
    new_in_source: list[str] = field(default_factory=list)
    originals: dict[str, Blob | None] = field(default_factory=dict)  # laid over head, they give base's tests
    replacements: dict[str, Blob | None] = field(default_factory=dict)  # laid over base, they give head's tests


def sort_changes(git: Git, base: str, changes: list[Change], verify_cmd: str | None) -> TestChanges:
    found = TestChanges()
    new_runners: list[str] = []
    started = started_by(verify_cmd or "", git, base, [change.old_path for change in changes if change.old])
    for change in changes:
        if any(blob and blob.mode == GITLINK for blob in (change.old, change.new)):
            continue
        paths = (change.old_path, change.path)
        if manifest := _manifest_put_back(git, change):
            original, had_any = manifest
            (found.touched if had_any else new_runners).append(change.path)
            found.originals[change.path] = original
        elif _is_manifest(change.path) and change.status == "M" and not is_test(change.path):
            continue  # only its dependencies or the like changed
        elif any(_is(path, "runners") for path in paths):
            if not _only_lists_new_sources(git, change, changes):
                (found.touched if change.old else new_runners).append(change.old_path)
                _swap(found, change)
        elif any(map(is_test, paths)):
            if change.old and is_test(change.old_path):
                found.touched.append(change.old_path)
            if change.new and is_test(change.path) and (not change.old or change.old.id != change.new.id):
                found.new.append(change.path)
            _swap(found, change)
        elif change.old_path in started:
            found.touched.append(change.old_path)
            found.originals |= {change.path: None, change.old_path: change.old}
        elif pattern := _rule("in_source", change.path):
            old, new = (re.findall(pattern, _text(git, blob), re.MULTILINE) for blob in (change.old, change.new))
            if old != new:
                found.touched_in_source += [change.old_path] if old else []
                found.new_in_source += [change.path] if new else []
    # New runner config can hide an existing test, if there is one.
    if new_runners and any(map(is_test, paths_in(git.run("ls-tree", "-r", "-z", "--name-only", base)))):
        found.touched += new_runners
    return found


def is_test(path: str) -> bool:
    folders = PurePosixPath(path).parts[:-1]
    return _is(path, "tests") or any(_is(folder, "folders") for folder in folders)


def _swap(found: TestChanges, change: Change) -> None:
    found.originals |= {change.path: None, change.old_path: change.old}
    found.replacements |= {change.old_path: None, change.path: change.new}


def _only_lists_new_sources(git: Git, change: Change, changes: list[Change]) -> bool:
    """A makefile that gains the name of a new C file runs the same tests, and its original could not even link."""
    added = {found[1] for c in changes if not c.old and not is_test(c.path) and (found := _BUILT_FILE.search(c.path))}

    def words(blob: Blob | None) -> list[str]:
        named = ((word, _BUILT_FILE.search(word)) for word in _text(git, blob).split() if word != "\\")
        return [word for word, file in named if not (file and file[1] in added)]

    return bool(added) and words(change.old) == words(change.new)


def _is_manifest(path: str) -> bool:
    return any(_rule(kind, path) for kind in ("json_keys", "sections", "marks"))


def _manifest_put_back(git: Git, change: Change) -> tuple[Blob | None, bool] | None:
    """If the part about tests changed: the manifest with that part as it was, and whether it had one."""
    if not _is_manifest(change.path):
        return None
    old, new = _text(git, change.old), _text(git, change.new)
    if keys := _rule("json_keys", change.path):
        before, after = _json(old), _json(new)
        if not change.old or _json_part(before, before, keys) == _json_part(after, before, keys):
            return None
        mended = {key: value for key, value in after.items() if key not in keys}
        mended |= {key: before[key] for key in keys if key in before}
        return git.store(json.dumps(mended, indent=2).encode()) if after else change.old, True
    sections = _rule("sections", change.path)
    pattern = re.compile(sections or _rule("marks", change.path), re.MULTILINE)
    was, now = ([part.strip() for part in pattern.findall(text)] for text in (old, new))
    if was == now:
        return None
    if sections and change.new:
        return git.store("\n".join([pattern.sub("", new), *was, ""]).encode(errors="surrogateescape")), bool(was)
    return change.old, change.old is not None


def _json_part(manifest: dict[str, Any], original: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """A new workspace changes no test. Nor does a new script, unless npm runs it around another."""
    part = {key: manifest.get(key) for key in keys}
    if isinstance(spaces := part.get("workspaces"), list):
        part["workspaces"] = [space for space in spaces if space in (original.get("workspaces") or [])] or None
    if isinstance(scripts := part.get("scripts"), dict):
        known = original.get("scripts") or {}
        hooks = {when + name for name in known for when in ("pre", "post")}
        part["scripts"] = {name: run for name, run in scripts.items() if name in known or name in hooks} or None
    return part


def _json(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _text(git: Git, blob: Blob | None) -> str:
    if not blob or int(git.text("cat-file", "-s", blob.id)) > LARGEST_MANIFEST:
        return ""
    return git.read(blob).decode("utf-8-sig", errors="surrogateescape") + "\n"


def _is(path: str, kind: str) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatchcase(name, glob) for language in _table() for glob in language.get(kind, ()))


def _rule(kind: str, path: str) -> Any:
    name = path.rpartition("/")[2]
    rules = (rule for language in _table() for glob, rule in language.get(kind, {}).items() if fnmatchcase(name, glob))
    return next(rules, None)


@cache
def _table() -> list[dict[str, Any]]:
    return list(tomllib.loads((files(__package__) / "conventions.toml").read_text(encoding="utf-8")).values())
