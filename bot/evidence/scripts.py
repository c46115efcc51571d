"""Finds the files that VERIFY_CMD starts. One that it only reads, as `mypy app.py` does, is ordinary source."""

import json
import re

from ..workspace.git import Git

_STARTER = re.compile(r"(.*/)?((ba|z)?sh|python[\d.]*|node|tsx|deno|bun|ruby|perl|source|\.|exec|run)")
_CONFIG_FLAGS = ("-c", "-f", "--config", "--rcfile", "--settings")
_TESTING = re.compile(r"test|check|verify|\bci\b")
_RECIPE = re.compile(r"^([\w -]+):[^;\n]*(.*(?:\n[ \t].*)*)", re.MULTILINE)


def started_by(command: str, git: Git, base: str, paths: list[str]) -> set[str]:
    """Those of `paths` that `command` starts: itself, through a test script or target, or through a shell script."""
    texts = [command, *_package_scripts(git, base, command), *_recipes(git, base, command)]
    names = {name for text in texts for name in _started_in(text)}
    for script in [name for name in names if name.endswith(".sh")]:
        names |= _started_in(_read(git, base, script))
    # After a `cd`, a name is only the end of its path.
    anywhere = any(re.search(r"\bcd\s", text) for text in texts)
    return {path for path in paths if path in names or (anywhere and any(path.endswith(f"/{name}") for name in names))}


def _started_in(text: str) -> set[str]:
    """The first word of each command, and the first operand of an interpreter or of a flag that names a config."""
    names = set()
    for command in re.split(r"[;&|()\n]", text):
        expected = True
        for word in re.sub(r"(^|\s)\w+=\S*|['\"=]", " ", command.lstrip("\t @-")).split():
            if not word.startswith("-"):
                names |= {word.removeprefix("./")} if expected else set()
                expected = bool(_STARTER.fullmatch(word))
            expected = expected or word in _CONFIG_FLAGS
    return names


def _package_scripts(git: Git, base: str, command: str) -> list[str]:
    try:
        scripts = dict(json.loads(_read(git, base, "package.json"))["scripts"])
    except (ValueError, KeyError, TypeError):
        return []
    return [str(script) for name, script in scripts.items() if _TESTING.search(name) or name in command.split()]


def _recipes(git: Git, base: str, command: str) -> list[str]:
    if not re.search(r"\b(make|just)\b", command):
        return []
    rules = _RECIPE.findall(_read(git, base, "Makefile") + _read(git, base, "justfile"))
    return [recipe for target, recipe in rules if _TESTING.search(target) or target in command.split()]


def _read(git: Git, base: str, path: str) -> str:
    return (git.file(base, path) or b"").decode("utf-8-sig", errors="replace")
