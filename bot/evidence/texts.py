"""The files of a diff as text."""

import re
from dataclasses import dataclass

from ..workspace.git import Blob, Git

LARGEST_TEXT = 2 << 20

_UNREAD = re.compile(r"\((large|binary) file \w+\)\n")


@dataclass(frozen=True)
class Texts:
    git: Git
    base: str

    def on_base(self, path: str) -> str:
        return _decoded((self.git.file(self.base, path) or b"")[:LARGEST_TEXT])

    def of(self, blob: Blob | None) -> str:
        """What is large or binary has its id for a text, so that any change to it counts."""
        if not blob:
            return ""
        if int(self.git.text("cat-file", "-s", blob.id)) > LARGEST_TEXT:
            return f"(large file {blob.id})\n"
        content = self.git.read(blob)
        return f"(binary file {blob.id})\n" if b"\0" in content else _decoded(content)


def is_unread(text: str) -> bool:
    return bool(_UNREAD.fullmatch(text))


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n") + "\n"
