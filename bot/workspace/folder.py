"""A run's folder: every prompt, answer and log, numbered in the order in which they happened."""

import itertools
import time
from collections.abc import Iterable
from pathlib import Path

from .secrets import Secrets


class RunFolder:
    def __init__(self, parent: Path, secrets: Secrets) -> None:
        stamp = time.strftime("run-%Y%m%d-%H%M%S", time.gmtime())
        names = (f"{stamp}-{n:02}" if n > 1 else stamp for n in itertools.count(1))
        self.path = next(parent / name for name in names if not (parent / name).exists())
        self.path.mkdir(parents=True)
        self.patch = self.path / "change.patch"
        self.secrets = secrets
        self._numbers = itertools.count(1)

    def next_name(self, label: str) -> str:
        return f"{next(self._numbers):02}-{label}"

    def new_log(self, label: str) -> Path:
        self.path.mkdir(parents=True, exist_ok=True)  # a set-up that runs `git clean` removes it
        return self.path / f"{self.next_name(label)}.log"

    def write(self, name: str, text: str) -> None:
        replace_file(self.path / name, [self.secrets.scrub_text(text).encode()])

    def write_patch(self, lines: Iterable[bytes]) -> None:
        replace_file(self.patch, map(self.secrets.scrub, lines))


def replace_file(path: Path, content: Iterable[bytes]) -> None:
    """In one move, so that a kill never leaves half a file."""
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("wb") as file:
        file.writelines(content)
    draft.replace(path)
