"""Tests that live inside a source file."""

from functools import lru_cache

from .code.parser import parse
from .code.pieces import Piece, examples_of, pieces_of
from .conventions import Language


def tests_in(path: str, source: str, language: Language) -> list[Piece]:
    """Raises `Unreadable`, like the functions below."""
    if not language.in_source.search(source):
        return examples_of(path, source, language)
    return [piece for piece in pieces_of(path, source, language) if piece.is_in_source]


@lru_cache(maxsize=16)
def lines_of_tests(source: str, language: Language) -> set[int]:
    """Those of the top-level items that exist only for tests. They can be swapped; a doctest cannot."""
    if not language.in_source.search(source):
        return set()
    marked = [statement for statement in parse(source, language) if language.in_source.search(statement.annotated_head)]
    return {line for statement in marked for line in statement.lines}


def with_tests_of(other: str, source: str, language: Language) -> str:
    """The program in `source`, with the tests in `other`."""
    own = lines_of_tests(source, language)
    taken = lines_of_tests(other, language)
    program = [line for number, line in enumerate(source.split("\n"), 1) if number not in own]
    tests = [line for number, line in enumerate(other.split("\n"), 1) if number in taken]
    return "\n".join([*program, *tests]).strip() + "\n"


def program_in(source: str, language: Language) -> list[str]:
    """The words of what is left without the tests."""
    return language.examples.sub("", with_tests_of("", source, language)).replace("///", "").split()
