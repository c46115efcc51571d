"""The diff as a model gets it: whole files, source first, and the rest by name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..workspace.git import Change, Git, printable

NOT_SOURCE = re.compile(
    r"(\.lock|lock\.(json|yaml)|go\.sum|\.min\.(js|css)|\.(map|snap|svg|csv|pb\.go)|_pb2\.py)$"
    r"|(^|/)(dist|vendor|generated|__generated__|node_modules)/"
)


@dataclass(frozen=True)
class Diff:
    text: str
    unshown: list[str]


def diff_for_prompt(git: Git, base: str, head: str, changes: list[Change], room: int) -> Diff:
    sizes, total, lines = [0] * len(changes), 0, []
    for number, line in _numbered(git, base, head):
        sizes[number] += len(line)
        total += len(line)
        if total <= room:
            lines.append(line)
    shown = set(range(len(changes)))
    if total > room:
        shown = _source_first(changes, sizes, room)
        lines = [line for number, line in _numbered(git, base, head) if number in shown]
    text = b"".join(lines).decode(errors="replace")
    return Diff(text, [printable(c.path) for n, c in enumerate(changes) if n not in shown or c.binary])


def _source_first(changes: list[Change], sizes: list[int], room: int) -> set[int]:
    chosen = set()
    for number in sorted(range(len(changes)), key=lambda n: (bool(NOT_SOURCE.search(changes[n].path)), sizes[n])):
        if sizes[number] <= room:
            room -= sizes[number]
            chosen.add(number)
    return chosen


def _numbered(git: Git, base: str, head: str) -> Iterator[tuple[int, bytes]]:
    """Each line with its file's position in `Git.changes`. A file that changed type has its header twice."""
    number, header, at_line_start = -1, b"", True
    for line in git.patch(base, head):
        if at_line_start and line.startswith(b"diff --git ") and line != header:
            number, header = number + 1, line
        at_line_start = line.endswith(b"\n")
        yield number, line
