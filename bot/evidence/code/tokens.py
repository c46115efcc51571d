"""Source as words, signs and strings. Comments, spacing and the style of quotes are gone."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

Kind = Literal["code", "string", "comment"]

_WORD = re.compile(r"``[^`\n]+``|`[^`\n]+`|[\w$]+|===?|!==?|=>|->|::|&&|\|\||\+\+|--|\.\*|\?\.|[-:<>+*/|&%]=|\S")
_QUOTED = re.compile(r"([a-zA-Z]{0,2})(\"\"\"|'''|[\"'`])(.*)\2", re.DOTALL)
_MEANINGFUL_COMMENT = re.compile(r"// ?(go:build|\+build|@ts-expect-error|@ts-nocheck)")
_EXAMPLE_OUTPUT = re.compile(r"//\s*(unordered )?output:", re.IGNORECASE)


@dataclass(frozen=True)
class Token:
    text: str  # a string has double quotes
    line: int
    last_line: int
    column: int

    @property
    def is_string(self) -> bool:
        return self.text.startswith('"')


def tokens_of(source: str, lexer: str) -> list[Token]:
    starts = [0, *(found.end() for found in re.finditer("\n", source))]

    def token(text: str, start: int, end: int) -> Token:
        line = bisect_right(starts, start)
        return Token(text, line, bisect_right(starts, end - 1), start - starts[line - 1])

    tokens: list[Token] = []
    in_example_output = False
    for kind, start, text in _stretches(source, lexer):
        end = start + len(text.rstrip())
        if kind == "code":
            words = list(_WORD.finditer(text))
            tokens += [token(word[0], start + word.start(), start + word.end()) for word in words]
            in_example_output = in_example_output and not words
        elif kind == "string":
            indent = len(text) - len(text.lstrip())
            tokens.append(token(_string(text.strip()), start + indent, end))
        else:
            # The comment that ends a Go example is what the example must print.
            in_example_output = in_example_output or (lexer == "go" and bool(_EXAMPLE_OUTPUT.match(text)))
            if in_example_output or _MEANINGFUL_COMMENT.match(text):
                tokens.append(token(" ".join(text.split()), start, end))
    return tokens


def _stretches(source: str, lexer: str) -> Iterator[tuple[Kind, int, str]]:
    start = 0
    for kind, pieces in groupby(_pieces(source, lexer), key=lambda piece: piece[0]):
        text = "".join(text for _, text in pieces)
        yield kind, start, text
        start += len(text)


def _pieces(source: str, lexer: str) -> Iterator[tuple[Kind, str]]:
    """Pygments is asked only where strings and comments are. What a string interpolates is part of it."""
    from pygments.lexers import get_lexer_by_name  # only a change to tests needs it

    interpolating = 0
    for _, token_type, text in get_lexer_by_name(lexer).get_tokens_unprocessed(source):
        kind = str(token_type).removeprefix("Token.").removeprefix("Literal.")
        if kind == "String.Interpol" and text in ("${", "#{"):
            interpolating += 1
        elif kind == "String.Interpol" and text == "}":
            interpolating = max(0, interpolating - 1)
        if kind.startswith(("Comment.Preproc", "String.Symbol")):
            yield "code", text
        elif kind.startswith("Comment") or (kind == "String.Doc" and lexer != "python"):
            yield "comment", text
        elif interpolating or kind.startswith("String") or (kind == "Name.Tag" and lexer == "json"):
            yield "string", text
        else:
            yield "code", text


def _string(text: str) -> str:
    found = _QUOTED.fullmatch(text)
    if not found:  # a regular expression, or a part of a string with code in it
        return '"' + text.replace("'", '"') + '"'
    prefix = found[1].lower().replace("u", "")
    content = re.sub(r"\\([\"'`])", r"\1", found[3])
    return f'"{prefix}:{content}"' if prefix else f'"{content}"'
