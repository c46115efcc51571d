"""Where a file's names come from, in the languages that let an import swap the code under test unnoticed."""

import re
from collections.abc import Iterator

from .pieces import Piece
from .statements import Group, Statement
from .tokens import Token


def origins(piece: Piece) -> dict[str, str]:
    """Each name that the import binds, with what it stands for. Of a path only the end counts, as tests may move."""
    statement = piece.statement
    if piece.language.lexer == "python":
        return dict(_python(" ".join(_words(statement))))
    if piece.language.lexer not in ("js", "jsx", "ts", "tsx"):
        return {}
    words = list(_words(statement))
    path = next((word for word in reversed(words) if word.startswith('"')), "")
    module = re.sub(r'^"(node:|\.*/)*|(/index)?(\.[cm]?[jt]sx?)?"$', "", path)
    bound = re.split(r" (?:from|=) ", " ".join(words[1:]))[0]
    return {names[-1]: module for part in bound.split(",") if (names := re.findall(r"[\w$]+", part))}


def _python(statement: str) -> Iterator[tuple[str, str]]:
    source, _, names = statement.removeprefix("from ").partition("import ")
    module = source.replace(" ", "").lstrip(".")
    for part in names.split(","):
        name, _, alias = part.partition(" as ")
        name = name.replace(" ", "")
        if name not in ("", "*"):
            yield alias.strip() or name, f"{module}.{name}"


def _words(statement: Statement) -> Iterator[str]:
    for node in statement.nodes:
        if isinstance(node, Token):
            yield node.text
        elif isinstance(node, Group):
            for item in node.items:
                yield from _words(item)
                yield ","
