"""A file of tests as a flat list: its tests, their suites, its imports, and whatever else supports them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal

from ..conventions import Language
from . import effects
from .parser import Unreadable, parse
from .statements import Group, Node, Statement
from .tokens import Token

_IMPORT = re.compile(
    r"^(import\b(?!\.)|from\b.*\bimport\b|(pub )?use\b|using\b(?!\()|package\b"
    r"|extern crate\b|open |#include|module [\w.]+$)"
    r'|^(const|let|var)\b.*=(await )?(require|import)\(""\)[\w.]*$|^require(_relative)?""$'
)
_RUNS_BY_ITSELF = re.compile(
    r"^pytestmark|^__test__|importorskip|autouse|\b(set_?[uU]p\w*|__init__|init|TestMain|run|pytest_\w+|load_tests)\(|^@(Before|Rule)|^\[(SetUp|TestInit)"
)
_MAIN_GUARD = re.compile(r'^if __name__==""')
_NAMED_CONDITION = re.compile(r"@[\w.]*(?i:need|require|only|skip_|skipif|_if|if_|unless)")


@dataclass(frozen=True, eq=False)
class Piece:
    kind: Literal["test", "suite", "import", "example", "support"]
    path: str
    name: str  # a test's or a suite's
    statement: Statement  # without that name, and for a suite without its content
    around: tuple["Piece", ...]  # the suites, loops and conditions that it stands in
    language: Language = field(repr=False)

    @cached_property
    def scope(self) -> tuple[str, ...]:
        return tuple(suite.name for suite in self.around)

    @cached_property
    def skips(self) -> list[bool]:
        """For each skip that applies to it, whether a condition guards that."""
        return [guarded for piece in (*self.around, self) for guarded in effects.skips(piece.statement, self.language)]

    @property
    def has_named_condition(self) -> bool:
        return any(_NAMED_CONDITION.search(piece.statement.annotated_head) for piece in (*self.around, self))

    @property
    def runs_by_itself(self) -> bool:
        """A function, a class or a constant does nothing until it is used, unless a runner looks for its name."""
        statement = self.statement
        if _RUNS_BY_ITSELF.search(statement.annotated_head):
            return True
        return not (
            effects.is_definition(statement) or effects.names_bound(statement) or _MAIN_GUARD.match(statement.head)
        )

    @property
    def is_in_source(self) -> bool:
        """Whether it belongs to the tests, if its file is the program's."""
        marked = (self.language.in_source.search(piece.statement.annotated_head) for piece in (*self.around, self))
        return self.kind == "example" or any(marked)


@lru_cache(maxsize=64)
def pieces_of(path: str, source: str, language: Language) -> tuple[Piece, ...]:
    """Raises `Unreadable`."""
    return (*_pieces(parse(source, language), path, (), language), *examples_of(path, source, language))


def examples_of(path: str, source: str, language: Language) -> list[Piece]:
    """The tests in documentation."""
    examples = []
    line = 1
    position = 0
    for found in language.examples.finditer(source):
        line += source.count("\n", position, found.start())
        position = found.start()
        if found.groupdict().get("prose") is None:
            examples.append(Piece("example", path, "", _example(found[0], line, language), (), language))
    return examples


def _example(text: str, line: int, language: Language) -> Statement:
    last_line = line + text.count("\n")
    if language.lexer == "rust":
        fence, *code, _ = re.sub(r"(?m)^[ \t]*//[/!] ?(#( |$))?", "", text).split("\n")
        try:
            body = parse("\n" * line + "\n".join(code) + "\n", language)
        except Unreadable:  # an example may be meant not to compile
            pass
        else:
            mode = Token(fence.strip().replace("rust", ""), line, line, 0)
            return Statement((mode, Group("{", tuple(body), True, line, last_line, 0)))
    words = re.sub(r"""\s+""", " ", text.replace("'", '"')).strip().removesuffix('"""')
    return Statement((Token(f'"{words}"', line, last_line, 0),))


def _pieces(
    statements: Sequence[Statement], path: str, around: tuple[Piece, ...], language: Language
) -> Iterator[Piece]:
    for statement in statements:
        if test := language.test.search(statement.annotated_head):
            name = _name(test, statement)
            yield Piece("test", path, name, _without(name, statement), around, language)
        elif _is_import(statement, language):
            yield Piece("import", path, "", statement, around, language)
        elif (suite := language.suite.search(statement.annotated_head)) or _holds_tests(statement, language):
            name = _name(suite, statement) if suite else ""
            piece = Piece("suite", path, name, _without(name, statement).changed(_emptied), around, language)
            yield piece
            for block in statement.blocks():
                yield from _pieces(block.items, path, (*around, piece), language)
        else:
            yield Piece("support", path, "", statement, around, language)


def _is_import(statement: Statement, language: Language) -> bool:
    """In JavaScript, one that binds no name is there for what it runs, which may be tests."""
    only_runs = language.lexer != "go" and statement.head.startswith(('import""', 'import(""'))
    return bool(_IMPORT.match(statement.head)) and not only_runs


def _holds_tests(statement: Statement, language: Language) -> bool:
    inner = (each for block in statement.blocks() for item in block.items for each in item.walk())
    return any(language.test.search(each.annotated_head) for each in inner)


def _name(found: re.Match[str], statement: Statement) -> str:
    if name := found.groupdict().get("name"):
        return name.strip()
    calls = [node for node in statement.nodes if isinstance(node, Group) and node.opener == "(" and node.items]
    first_argument = calls[-1].items[0].nodes if calls else statement.nodes[1:]
    titles = [node.text[1:-1] for node in first_argument if isinstance(node, Token) and node.is_string]
    return titles[0] if titles else ""


def _without(name: str, statement: Statement) -> Statement:
    """So that a renamed test equals its earlier self. `Test` keeps the patterns matching."""
    spellings = {name: "test_" if name.startswith("test") else "Test", f'"{name}"': '""', f"`{name}`": "Test"}
    spellings[f"``{name}``"] = "Test"

    def blanked(node: Node) -> Node:
        return replace(node, text=spellings[node.text]) if isinstance(node, Token) and node.text in spellings else node

    return statement.changed(blanked) if name else statement


def _emptied(node: Node) -> Node:
    return replace(node, items=(), last_line=node.line) if isinstance(node, Group) else node
