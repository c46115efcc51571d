"""JUnit XML, as Maven, Gradle and the runners behind TEST_REPORTS write it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING
from xml.parsers import expat

from ...core.results import Result
from .loading import failure
from .tally import Case

if TYPE_CHECKING:
    from junitparser import JUnitXml, TestCase, TestSuite

MOST_ELEMENTS = 500_000
DEEPEST = 100
_CLASS_FAILURES = ("initializationError", "classMethod")


class BrokenReport(Exception):
    pass


def cases_in(report: bytes) -> list[Case]:
    from junitparser import JUnitXml, JUnitXmlError  # most builds write no report

    try:
        _check_size_of_tree(report)
        root = JUnitXml.fromstring(report)
    except (expat.ExpatError, JUnitXmlError, SyntaxError, ValueError, LookupError) as error:
        raise BrokenReport(str(error)) from error
    return list(_cases_below(root, ""))


def _check_size_of_tree(report: bytes) -> None:
    """A small document can unfold into a huge tree, so it is measured before one is built."""
    elements = 0
    depth = 0

    def opened(*_: object) -> None:
        nonlocal elements, depth
        elements += 1
        depth += 1
        if elements > MOST_ELEMENTS or depth > DEEPEST:
            raise BrokenReport("it has too many elements")

    def closed(_: str) -> None:
        nonlocal depth
        depth -= 1

    def declared(*_: object) -> None:
        raise BrokenReport("it declares entities or attributes")

    parser = expat.ParserCreate()
    parser.StartElementHandler = opened
    parser.EndElementHandler = closed
    parser.EntityDeclHandler = declared
    parser.AttlistDeclHandler = declared
    parser.Parse(report, True)


def _cases_below(parent: "JUnitXml | TestSuite", suite_name: str) -> Iterator[Case]:
    from junitparser import TestCase, TestSuite

    for case in parent.iterchildren(TestCase):  # type: ignore[no-untyped-call]
        name = "" if case.name in _CLASS_FAILURES else case.name
        yield "::".join(filter(None, [case.classname or suite_name, name])), _result(case)
    for suite in parent.iterchildren(TestSuite):  # type: ignore[no-untyped-call]
        yield from _cases_below(suite, suite.name or suite_name)


def _result(case: "TestCase") -> Result:
    if case.is_skipped:
        return "skipped"
    if not case.result:
        return "passed"
    problem = case.result[0]
    return failure(f"{problem.type or ''}: {problem.message or ''}\n{problem.text or ''}"[:4000])
