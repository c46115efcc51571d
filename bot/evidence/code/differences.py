"""How a statement differs from its earlier self, apart from additions that leave every old expectation standing."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ..conventions import Language
from . import effects
from .statements import Group, Node, Statement
from .tokens import Token

NEAREST = 20  # how far an item's new form is looked for

_LIST_MAKERS = {"of", "asList", "listOf", "arrayOf", "setOf", "values", "each", "Values", "in", "=", ":", "return"}
_EXPECTS_FAILURE = re.compile(r"should_panic|[eE]xpected|raises|^#\[cfg\(")
_KEYED = re.compile(r'^(""|\w+)[:=]')
_EXPECTED_KEY = re.compile(r'^"?(expect|want|out|result)', re.IGNORECASE)

# Whether an inserted item is harmless, given the old items that follow it.
Allows = Callable[[Statement, Sequence[Statement]], bool]


@dataclass(frozen=True)
class Difference:
    old: Statement | None
    new: Statement | None


def differences(old: Statement, new: Statement, language: Language) -> list[Difference]:
    return _Comparer(language).statements(old, new, _any_case)


def _any_case(_: Statement, __: Sequence[Statement]) -> bool:
    return True


def _whole_rows(inserted: Statement, _: Sequence[Statement]) -> bool:
    return any(isinstance(node, Group) for node in inserted.nodes)


def _nothing(_: Statement, __: Sequence[Statement]) -> bool:
    return False


def _parameter(inserted: Statement, _: Sequence[Statement]) -> bool:
    return "=" not in inserted.head


class _Comparer:
    def __init__(self, language: Language) -> None:
        self._language = language

    def statements(self, old: Statement, new: Statement, in_lists: Allows) -> list[Difference]:
        """`in_lists` says what a list in the statement may gain."""
        if old.text == new.text:
            return []
        found = self._items(old.annotations, new.annotations, self._annotation, lambda _: _any_case)
        if [node.text for node in old.nodes] == [node.text for node in new.nodes]:
            return found
        if effects.asserts(old) or list(map(_shape, old.nodes)) != list(map(_shape, new.nodes)):
            return [Difference(old, new)]
        if old.head.startswith("if"):
            in_lists = _nothing
        for index, (was, now) in enumerate(zip(old.nodes, new.nodes, strict=True)):
            if isinstance(was, Group) and isinstance(now, Group) and was.text != now.text:
                inner = self._group(was, now, old, index, in_lists)
                if inner and not now.is_block and len(old.lines) == 1:
                    return [Difference(old, new)]
                found += inner
        return found

    def _group(self, old: Group, new: Group, around: Statement, index: int, in_lists: Allows) -> list[Difference]:
        if new.is_block and (old.is_block or not old.items):
            return self._items(old.items, new.items, self._line, lambda _: _any_case)
        before = around.nodes[index - 1].text if index else "="
        after = around.nodes[index + 1].text if index + 1 < len(around.nodes) else ""
        if old.opener == "(" and (after == "=>" or effects.is_definition(around)):
            return self._items(old.items, new.items, _parameter, lambda _: _nothing)
        if old.opener == "(" and before not in _LIST_MAKERS:
            return self._items(old.items, new.items, _nothing, lambda _: in_lists)
        if before == "each":
            return self._items(old.items, new.items, in_lists, lambda _: in_lists)
        # A table may gain rows. A row that gains a value is another case, unless it is a named table itself.
        return self._items(
            old.items, new.items, in_lists, lambda row: _whole_rows if _is_named_table(row) else _nothing
        )

    def _items(
        self, old: Sequence[Statement], new: Sequence[Statement], allows: Allows, within: Callable[[Statement], Allows]
    ) -> list[Difference]:
        found = []
        for lost, gained, end in _hunks(old, new):
            waiting = list(gained)
            inserted: list[tuple[Statement, Sequence[Statement]]] = []
            for number, item in enumerate(lost):
                position, inner = self._counterpart(item, waiting[:NEAREST], within(item))
                inserted += [(each, old[end - len(lost) + number :]) for each in waiting[: max(0, position)]]
                del waiting[: position + 1]
                # A skip that is taken away only adds to what is tested.
                if position >= 0 or not self._is_skip(item):
                    found += inner
            inserted += [(each, old[end:]) for each in waiting]
            found += [Difference(None, each) for each, later in inserted if not allows(each, later)]
        return found

    def _counterpart(self, old: Statement, new: Sequence[Statement], allows: Allows) -> tuple[int, list[Difference]]:
        """The position of what `old` grew into or, failing that, of what is most like it; -1 if nothing is."""
        compared = []
        for position, candidate in enumerate(new):
            compared.append(self.statements(old, candidate, allows))
            if not compared[-1]:
                return position, []
        likeness = [SequenceMatcher(None, old.text[:300], candidate.text[:300]).ratio() for candidate in new]
        if not new or max(likeness) < 0.5:
            return -1, [Difference(old, None)]
        position = likeness.index(max(likeness))
        return position, compared[position]

    def _is_skip(self, statement: Statement) -> bool:
        skips = list(effects.skips(statement, self._language, nested=False))
        return bool(skips) and not any(map(effects.asserts, statement.walk()))

    def _annotation(self, inserted: Statement, _: Sequence[Statement]) -> bool:
        if list(effects.skips(inserted, self._language)) or effects.replaces_code(inserted):
            return False
        return not _EXPECTS_FAILURE.search(inserted.head)

    def _line(self, inserted: Statement, later: Sequence[Statement]) -> bool:
        if list(effects.skips(inserted, self._language, nested=False)):
            return False
        if not later:
            return True
        if effects.leaves(inserted) or effects.replaces_code(inserted):
            return False
        return not any(_is_read_next(name, later) for name in effects.names_bound(inserted))


def _is_read_next(name: str, later: Sequence[Statement]) -> bool:
    """Whether the old code would see a value that was put in its way."""
    user = next((statement for statement in later if name in statement.names_used()), None)
    if not user:
        return False
    sets_it_first = re.search(rf"(^|^if |^for |,| as ){re.escape(name)}\b(,[\w,]+)?(:?=(?!=)| in\b|\{{)", user.head)
    return name not in effects.names_bound(user) and not sets_it_first


def _is_named_table(row: Statement) -> bool:
    return bool(_KEYED.match(row.head)) and not _EXPECTED_KEY.match(row.text)


def _shape(node: Node) -> str:
    return node.text if isinstance(node, Token) else node.opener


def _hunks(
    old: Sequence[Statement], new: Sequence[Statement]
) -> Iterator[tuple[Sequence[Statement], Sequence[Statement], int]]:
    """Each run of old items that is missing, the new ones in its place, and the position in `old` after it."""
    position = 0
    insertions = []
    for item in new:
        if position < len(old) and item.text == old[position].text:
            position += 1
        else:
            insertions.append(((), (item,), position))
    if position == len(old):  # difflib may miss that, where items repeat
        yield from insertions
        return
    matcher = SequenceMatcher(None, [item.text for item in old], [item.text for item in new])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield old[old_start:old_end], new[new_start:new_end], old_end
