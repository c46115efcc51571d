"""Code as a tree of statements and brackets, which is the same however the code is formatted."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from .tokens import Token

CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True, eq=False)
class Group:
    """What stands between brackets, or is indented below a line."""

    opener: str
    items: tuple["Statement", ...]
    is_block: bool  # it holds statements, not the elements of a list
    line: int
    last_line: int
    column: int

    @cached_property
    def text(self) -> str:
        return self.opener + ",".join(item.text for item in self.items) + CLOSERS[self.opener]

    def shown(self, show: Callable[["Statement"], str]) -> str:
        return self.opener + ",".join(map(show, self.items)) + CLOSERS[self.opener]


Node = Token | Group


@dataclass(frozen=True, eq=False)
class Statement:
    """A statement, or one element of a list."""

    nodes: tuple[Node, ...]
    annotations: tuple["Statement", ...] = ()

    @cached_property
    def text(self) -> str:
        """Equal for equal code."""
        return _joined(part.text for part in (*self.annotations, *self.nodes))

    @cached_property
    def head(self) -> str:
        """For patterns to match: without annotations or the content of blocks, and with every string empty."""
        return _joined(map(_outline, self.nodes))

    @property
    def annotated_head(self) -> str:
        return _joined(part.head for part in (*self.annotations, self))

    @property
    def lines(self) -> range:
        first = self.annotations[0].nodes[0] if self.annotations else self.nodes[0]
        return range(first.line, self.nodes[-1].last_line + 1)

    def blocks(self) -> Iterator[Group]:
        """The outermost ones, also those inside a call's arguments."""
        for node in self.nodes:
            if isinstance(node, Group) and node.is_block:
                yield node
            elif isinstance(node, Group):
                for item in node.items:
                    yield from item.blocks()

    def walk(self) -> Iterator["Statement"]:
        """This statement, its annotations, and every statement in its blocks."""
        yield from self.annotations
        yield self
        for block in self.blocks():
            for statement in block.items:
                yield from statement.walk()

    def names_used(self) -> set[str]:
        """Leaves out attributes, save those of the object that a method belongs to."""
        heads = " ".join(statement.head for statement in self.walk())
        return set(re.findall(r"(?:\b(?:self|this|cls)\.|(?<![\w$.]))([A-Za-z_$][\w$]*)", heads))

    def changed(self, change: Callable[[Node], Node]) -> "Statement":
        """With `change` applied to each token outside blocks, and to each outermost block."""

        def visit(node: Node) -> Node:
            if isinstance(node, Group) and not node.is_block:
                return replace(node, items=tuple(item.changed(change) for item in node.items))
            return change(node)

        return replace(self, nodes=tuple(map(visit, self.nodes)))


def _outline(node: Node) -> str:
    if isinstance(node, Token):
        return '""' if node.is_string else node.text
    return "{}" if node.is_block else node.shown(lambda item: item.annotated_head)


def _joined(parts: Iterable[str]) -> str:
    """With a space only where two words would run together."""
    pieces: list[str] = []
    for part in filter(None, parts):
        if pieces and _is_wordy(pieces[-1][-1]) and _is_wordy(part[0]):
            pieces.append(" ")
        pieces.append(part)
    return "".join(pieces)


def _is_wordy(character: str) -> bool:
    return character.isalnum() or character in "_$"
