"""What a statement does to the tests around it, as far as its words show."""

import re
from collections.abc import Iterator

from ..conventions import Language
from .statements import Statement

_MODIFIERS = r"(?:(?:export|default|async|pub|static|private|public|final) )*"
_DEFINITION = re.compile(rf"^{_MODIFIERS}(?:def|class|function\*?|func|fn|fun|struct|interface|type|impl)\b ?([\w$]*)")
_ASSIGNMENT = re.compile(
    rf"^{_MODIFIERS}(?:(?:const|let|var|val)\b ?(?:mut )?)?([\w$,{{}}\[\]()]+?)(?::[^=]+)?:?=(?![=>])"
)
_FUNCTION = re.compile(r"(=>|->[^{]*|\|)\{\}|\b(function|func|fn|fun|def|class)\b[^{]*\{\}")
_CONDITION = re.compile(
    r"^(if|elif|else|unless|except|try|rescue|switch|when|case|guard|match)\b|\b(if|unless)\b|\?.*:|&&|\|\|"
)
_ALWAYS = re.compile(r"^if\W*(True|true|1)\W*$")
_LOOP = re.compile(r"^(for|foreach|while|loop|switch)\b")
_LEAVES = re.compile(
    r"(?<![.\w])(return|goto)\b|\b(sys|os|process|System|pytest)(\.|::)(_?exit|Exit)\(|^(exit|done\(\))"
)
_LEAVES_A_LOOP = re.compile(r"(?<![.\w])(break|continue)\b|^next\b(?![(=])")
_REPLACES = re.compile(
    r"\bmonkeypatch\.setattr\(|\bpatch(\.object)?\(|^setattr\(|\bsys\.modules\[.*\]=|\ballow\w*\(.*\breceive\b"
    r"|\b(jest|vi|mock|sinon)\.(mock|doMock|spyOn|stub|method|replace)\("
    r"|^(?!self\.|this\.|exports\.|module\.)[\w$()\"]+(\.[\w$]+)+=(lambda\b|function\b|.*=>|.*([mM]ock|fake|stub))"
)
_ASSERTS = re.compile(
    r"^assert\b|(?<!def )(?<!void )\b(\w*[aA]ssert\w*|expect|should|raises|warns|verify|require)[.(!]"
    r"|^t\.(is|not|ok|\w*[eE]qual|same|throws|match)\w*\("
    r"|^((const|let|var|val) )?(?i:expect|want|golden)\w*(:[^=]+)?:?[=:]"
)


def names_bound(statement: Statement) -> set[str]:
    if found := _DEFINITION.match(statement.head):
        return {found[1]} - {""}
    found = _ASSIGNMENT.match(statement.head)
    if not found or re.search(r"\w[\[(]", re.sub(r"^(const|let|var|val)", "", found[1])):
        return set()  # it stores into something
    return set(re.findall(r"[A-Za-z$][\w$]*|_[\w$]+", found[1]))


def is_definition(statement: Statement) -> bool:
    """Of a function or a class: nothing happens until something uses it."""
    return bool(_DEFINITION.match(statement.head) or (names_bound(statement) and _FUNCTION.search(statement.head)))


def asserts(statement: Statement) -> bool:
    return bool(_ASSERTS.search(statement.head)) and not _DEFINITION.match(statement.head)


def skips(statement: Statement, language: Language, *, nested: bool = True, guarded: bool = False) -> Iterator[bool]:
    """For each skip in the statement, whether a condition guards it. `nested` includes its own functions."""
    guarded = guarded or bool(_CONDITION.search(statement.head) and not _ALWAYS.match(statement.head))
    for part in (*statement.annotations, statement):
        if language.skip.search(part.head):
            yield guarded or bool(language.skip_if.search(part.head))
    if nested or not _FUNCTION.search(statement.head):
        for block in statement.blocks():
            for inner in block.items:
                yield from skips(inner, language, nested=nested, guarded=guarded)


def leaves(statement: Statement, *, in_own_loop: bool = False) -> bool:
    """Whether what follows the statement may never run."""
    if _FUNCTION.search(statement.head) and not statement.head.startswith("return"):
        return False
    if _LEAVES.search(statement.head) or (not in_own_loop and _LEAVES_A_LOOP.search(statement.head)):
        return True
    in_own_loop = in_own_loop or bool(_LOOP.match(statement.head))
    return any(leaves(inner, in_own_loop=in_own_loop) for block in statement.blocks() for inner in block.items)


def replaces_code(statement: Statement) -> bool:
    """Whether it puts a stand-in in the place of a function or a module."""
    return any(_REPLACES.search(inner.head) for inner in statement.walk())
