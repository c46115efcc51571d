"""Splits tokens into statements, going by brackets, line ends and indentation alone."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..conventions import Language
from .statements import CLOSERS, Group, Node, Statement
from .tokens import Token, tokens_of

LARGEST_SOURCE = 500_000
DEEPEST = 40

_OPERATORS = {"=", ":=", "==", "===", "!=", "!==", "=>", "->", "&&", "||", "+", "/", "%", "|", "<=", ">=", ".", "?."}
_UNFINISHED = {*_OPERATORS, ",", ":", "-", "*", "&", "<", "+=", "-=", "extends"}
_CONTINUING = {*_OPERATORS, ",", ":", "?", "{", ";", "else", "catch", "finally", "as", "from", "extends", "throws"}
_BEFORE_A_VALUE = {"=", ":=", ":", ",", "return", "assert", "in", "of", "==", "import", "const", "let", "var", "::"}
_STATEMENT_WORDS = {":=", "return", "for", "if", "const", "let", "var", "val", "func", "fun", "switch", "case", "class"}
_WITH_A_BODY = {"def", "async", "class", "if", "for", "while", "with"}
_ANNOTATION = re.compile(r"@[\w.:]+(\(.*\))?|#?\[.*\]")


class Unreadable(Exception):
    """The brackets do not match, or the file is past a limit."""


def parse(source: str, language: Language) -> list[Statement]:
    if len(source) > LARGEST_SOURCE:
        raise Unreadable("it is too large")
    parser = _Parser(language)
    nodes = parser.nested(tokens_of(source, language.lexer))
    return parser.indented(nodes) if language.ends == "indentation" else parser.statements(nodes)


class _Parser:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._is_python = language.lexer == "python"

    def nested(self, tokens: list[Token]) -> list[Node]:
        outer: list[tuple[Token, list[Node]]] = []
        nodes: list[Node] = []
        for token in tokens:
            if token.text in CLOSERS:
                outer.append((token, nodes))
                nodes = []
            elif token.text in CLOSERS.values():
                if not outer or len(outer) > DEEPEST or CLOSERS[outer[-1][0].text] != token.text:
                    raise Unreadable(f"the bracket in line {token.line} matches none, or lies too deep")
                opener, around = outer.pop()
                around.append(self._group(opener, nodes, token, around))
                nodes = around
            else:
                nodes.append(token)
        if outer:
            raise Unreadable(f"the bracket in line {outer[-1][0].line} is never closed")
        return nodes

    def _group(self, opener: Token, nodes: list[Node], closer: Token, around: list[Node]) -> Group:
        before = _word(around[-1]) if around else ","
        is_block = False
        if opener.text == "{" and not self._is_python and self._language.lexer != "json":
            statements = self.statements(nodes)
            words = {_word(node) for node in nodes}
            is_data = len(statements) <= 1 and ("," in words or before in _BEFORE_A_VALUE)
            is_block = not is_data or bool(words & _STATEMENT_WORDS and ":" not in words) or before == "=>"
        elif opener.text == "(" and self._language.lexer == "go" and before in ("import", "var", "const", "type"):
            statements = self.statements(nodes)
            is_block = True
        items = statements if is_block else [self._statement(part) for part in _split(nodes, ",")]
        return Group(opener.text, tuple(items), is_block, opener.line, closer.line, opener.column)

    def statements(self, nodes: list[Node]) -> list[Statement]:
        parts: list[list[Node]] = [[]]
        for node in nodes:
            current = parts[-1]
            if _word(node) == ";" and not self._is_in_go_header(current):
                parts.append([])
            elif current and self._ends_before(current, node):
                parts.append([node])
            else:
                current.append(node)
        return self._annotated([part for part in parts if part])

    def _is_in_go_header(self, current: list[Node]) -> bool:
        return self._language.lexer == "go" and bool(current) and _word(current[0]) in ("if", "for", "switch")

    def _ends_before(self, current: list[Node], node: Node) -> bool:
        last = current[-1]
        if self._annotation_ends(current, node) or _word(current[0]).startswith("//"):
            return True
        if _word(node) in _CONTINUING or _word(last) in _UNFINISHED:
            return False
        if self._language.ends != "semicolon":
            return node.line > last.last_line
        is_directive = _word(current[0]) == "#" and self._language.lexer != "rust"
        return _word(last) == "{" or (is_directive and node.line > last.last_line)

    def _annotation_ends(self, current: list[Node], node: Node) -> bool:
        if len(current) > 16 or _word(current[0]) not in ("@", "#", "[") or _word(node) in ("(", ".", ":", "=", ","):
            return False
        head = Statement(tuple(current)).head
        return self._is_annotation(head) or (head.startswith("#![") and len(current) == 3)

    def _is_annotation(self, head: str) -> bool:
        in_brackets = self._language.lexer in ("csharp", "fsharp")
        return bool(_ANNOTATION.fullmatch(head)) and (in_brackets or not head.startswith("["))

    def _annotated(self, parts: Sequence[list[Node]]) -> list[Statement]:
        statements = []
        annotations: list[Statement] = []
        for part in parts:
            statement = self._statement(part)
            if _word(part[0]) in ("@", "#", "[") and self._is_annotation(statement.head):
                annotations.append(statement)
            else:
                statements.append(replace(statement, annotations=tuple(annotations)))
                annotations = []
        return statements + annotations

    def indented(self, nodes: list[Node]) -> list[Statement]:
        lines: list[list[Node]] = []
        for previous, node in zip([None, *nodes], nodes, strict=False):
            if not previous or (node.line > previous.last_line and _word(previous) not in ("\\", ",", ".")):
                lines.append([])
            if _word(node) != "\\":
                lines[-1].append(node)
        return self._below([line for line in lines if line and [_word(node) for node in line] != ["end"]], 0)

    def _below(self, lines: list[list[Node]], depth: int) -> list[Statement]:
        """Each line, with those that are indented below it as its block."""
        if depth > DEEPEST:
            raise Unreadable("it is indented too deeply")
        parts: list[tuple[list[Node], list[list[Node]]]] = []
        for line in lines:
            if parts and line[0].column > parts[-1][0][0].column:
                parts[-1][1].append(line)
            else:
                parts.append(self._with_inline_body(line))
        joined = []
        for line, below in parts:
            if below:
                items = tuple(self._below(below, depth + 1))
                body = Group("{", items, True, below[0][0].line, below[-1][-1].last_line, below[0][0].column)
                line = [*line[: -1 if _word(line[-1]) == ":" and len(line) > 1 else None], body]
            joined.append(line)
        return [statement for statement in self._annotated(joined) if statement.head not in ('""', "pass")]

    def _with_inline_body(self, line: list[Node]) -> tuple[list[Node], list[list[Node]]]:
        words = [_word(node) for node in line]
        if self._is_python and words[0] in _WITH_A_BODY and ":" in words[:-1] and words[-1] != ":":
            colon = words.index(":")
            return line[:colon], _split(line[colon + 1 :], ";")
        return line, []

    def _statement(self, nodes: list[Node]) -> Statement:
        """Drops what formatters add: brackets that change nothing, and breaks inside a string."""
        kept: list[Node] = []
        for index, node in enumerate(nodes):
            after = _word(nodes[index + 1]) if index + 1 < len(nodes) else ""
            for part in _unwrapped(node, kept[-1] if kept else None, after):
                last = kept[-1] if kept else None
                if isinstance(last, Token) and isinstance(part, Token) and last.is_string and part.is_string:
                    kept[-1] = replace(last, text=last.text[:-1] + part.text[1:], last_line=part.last_line)
                else:
                    kept.append(part)
        return Statement(tuple(kept))


def _unwrapped(node: Node, before: Node | None, after: str) -> Sequence[Node]:
    if not isinstance(node, Group) or node.opener != "(" or len(node.items) != 1 or node.is_block:
        return [node]
    inner = node.items[0].nodes
    word = _word(before) if before else ","
    stands_alone = word in ("assert", "return", "=", "=>", ",", ":", "if", "in") and after in ("", ",", ":", "{")
    is_one_value = not any(_word(part) in (_OPERATORS - {"."}) | {"or", "and", "if", "-", "*", "in"} for part in inner)
    is_operand = word in _OPERATORS | {",", "async"} and is_one_value and _word(inner[0]) != "{"
    return inner if stands_alone or is_operand else [node]


def _split(nodes: Sequence[Node], separator: str) -> list[list[Node]]:
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if _word(node) == separator:
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def _word(node: Node) -> str:
    return node.text if isinstance(node, Token) else node.opener
