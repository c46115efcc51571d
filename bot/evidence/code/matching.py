"""Finds what became of each piece of the old tests, in whichever file, and what the new pieces do to them."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from . import effects
from .differences import Difference, differences
from .imports import origins
from .pieces import Piece

MOST_TRIES = 20_000  # of one old piece against one new one, where no name connects them

_CHOOSES_TESTS = re.compile(
    r"^collect_ignore|^(async )?def (load_tests|pytest_(ignore_collect|(py)?collect\w+|make_collect_report|pyfunc_call"
    r"|runtest(loop|_call|_protocol|_makereport|_logreport)|sessionfinish|cmdline_main))\("
    r"|^del |\.(filter_run\w*|exclude_pattern)\b|^//( ?\+|go:)build|^#!\[cfg\(|@ts-nocheck"
)
_EXITS = re.compile(r"\b(sys|os|process|System|pytest)\.(_?exit|Exit)\((0?\)|\"\")")


@dataclass(frozen=True)
class Alteration:
    path: str  # the file on base, where there is one
    old: Piece | None
    new: Piece | None
    differences: Sequence[Difference]


@dataclass(frozen=True)
class Matching:
    pairs: dict[Piece, Piece]  # old pieces, with what they became
    added: list[Piece]
    alterations: list[Alteration]


def match(old: Sequence[Piece], new: Sequence[Piece], old_paths: dict[str, str]) -> Matching:
    """`old_paths` has the earlier path of each file whose new code reaches old tests."""
    pairs = _pairs([piece for piece in old if piece.kind != "import"], new, old_paths)
    kept = set(pairs.values())
    added = [piece for piece in new if piece not in kept]
    alterations = [each for piece in old if (each := _altered(piece, pairs.get(piece)))]
    by_path = defaultdict(list)
    for piece in old:
        by_path[piece.path].append(piece)
    neighbours = {path: _Neighbours(by_path[old_path], pairs) for path, old_path in old_paths.items()}
    for piece in added:
        if piece.path in neighbours and neighbours[piece.path].are_disturbed_by(piece):
            alterations.append(Alteration(old_paths[piece.path], None, piece, [Difference(None, piece.statement)]))
    return Matching(pairs, added, alterations)


def reaches_other_tests(piece: Piece) -> bool:
    """Whether a piece, by just being there, can switch tests off or change what they test."""
    statement = piece.statement
    if piece.kind != "support":
        return False
    if _CHOOSES_TESTS.search(statement.head):
        return True
    if not piece.runs_by_itself:
        return False
    if list(effects.skips(statement, piece.language)) or (piece.around and effects.leaves(statement)):
        return True
    return effects.replaces_code(statement) or any(_EXITS.search(inner.head) for inner in statement.walk())


def _pairs(old: Sequence[Piece], new: Sequence[Piece], old_paths: dict[str, str]) -> dict[Piece, Piece]:
    """From the surest kind of match to the least sure."""
    pairs: dict[Piece, Piece] = {}
    free = dict.fromkeys(new)
    tries = iter(range(MOST_TRIES))

    def file(piece: Piece) -> str:
        return old_paths.get(piece.path, piece.path) if piece in free else piece.path

    def label(piece: Piece) -> Hashable:
        return piece.name or frozenset(effects.names_bound(piece.statement)) or piece.statement.head

    def grew(was: Piece, now: Piece) -> bool:
        return next(tries, None) is not None and not differences(was.statement, now.statement, was.language)

    def pair(key: Callable[[Piece], Hashable], fits: Callable[[Piece, Piece], bool] = lambda *_: True) -> None:
        candidates = defaultdict(list)
        for piece in free:
            candidates[piece.kind, piece.language.test, key(piece)].append(piece)
        for was in (piece for piece in old if piece not in pairs):
            among = candidates[was.kind, was.language.test, key(was)]
            if now := next((piece for piece in among if fits(was, piece)), None):
                pairs[was] = now
                among.remove(now)
                del free[now]

    pair(lambda piece: (file(piece), piece.scope, piece.name, piece.statement.text))
    pair(lambda piece: (file(piece), piece.scope, label(piece)), grew)
    pair(lambda piece: (piece.name, piece.statement.text))
    pair(
        lambda piece: (file(piece), piece.scope, label(piece)), lambda was, _: was.kind != "example" and bool(was.name)
    )
    pair(lambda piece: piece.statement.text)
    pair(label, grew)
    pair(lambda piece: (file(piece), piece.scope), lambda was, now: was.kind == "support" and grew(was, now))
    pair(lambda piece: None, lambda was, now: _has_a_body(was) and grew(was, now))
    pair(lambda piece: (file(piece), piece.scope, label(piece)), lambda was, _: was.kind != "example")
    return pairs


def _has_a_body(piece: Piece) -> bool:
    """Any test at all could pass for an empty one that grew."""
    return piece.kind == "test" and any(block.items for block in piece.statement.blocks())


def _altered(old: Piece, new: Piece | None) -> Alteration | None:
    if old.kind in ("import", "suite"):  # these count through the tests that they affect
        return None
    if not new:
        return Alteration(old.path, old, None, [Difference(old.statement, None)])
    if old.kind == "test" and False in old.skips and not _is_focused(old):
        return None  # it tested nothing
    found = [*differences(old.statement, new.statement, old.language), *_changes_around(old, new)]
    return Alteration(old.path, old, new, found) if found else None


def _is_focused(piece: Piece) -> bool:
    return any(re.search(r"\.only\b|^f(it|describe)\b", each.statement.head) for each in (*piece.around, piece))


def _changes_around(old: Piece, new: Piece) -> Iterator[Difference]:
    """A test may move between plain suites, but not into a skipped one, a condition or a shorter loop."""
    if old.kind != "test":
        return
    same = [(was, now) for was in old.around for now in new.around if _is_the_same_suite(was, now)]
    for was in old.around:
        if was not in (pair[0] for pair in same) and not _is_suite(was):
            yield Difference(was.statement, None)
    for now in new.around:
        is_plain = _is_suite(now) and not list(effects.skips(now.statement, now.language))
        if now not in (pair[1] for pair in same) and not is_plain:
            yield Difference(None, now.statement)


def _is_the_same_suite(old: Piece, new: Piece) -> bool:
    return not differences(old.statement, new.statement, old.language)


def _is_suite(piece: Piece) -> bool:
    head = piece.statement.annotated_head
    return bool(piece.language.suite.search(head)) and not re.search(r"\.each\b|parametrize", head)


class _Neighbours:
    """The old pieces of one file, as a new piece in it finds them."""

    def __init__(self, old: Sequence[Piece], pairs: dict[Piece, Piece]) -> None:
        self._is_helper = not any(piece.kind == "test" for piece in old)
        self._imported = {
            name: origin for piece in old if piece.kind == "import" for name, origin in origins(piece).items()
        }
        self._scopes: set[tuple[str, ...]] = set()
        self._defined: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._used: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for was in old:
            if now := pairs.get(was):
                self._note(was, now)

    def _note(self, was: Piece, now: Piece) -> None:
        self._defined[now.scope] |= _names_defined(now)
        own = {name for inner in was.statement.walk() for name in effects.names_bound(inner)}
        used = was.statement.names_used() - own
        for depth in range(len(now.scope) + 1):
            self._used[now.scope[:depth]] |= used
            if was.kind == "test":
                self._scopes.add(now.scope[:depth])

    def are_disturbed_by(self, piece: Piece) -> bool:
        used = self._used[piece.scope]
        if piece.kind == "import":
            now = origins(piece)
            return any(self._imported.get(name, now[name]) != now[name] for name in now if name in used)
        if piece.language.ends != "semicolon" and _names_defined(piece) & self._defined[piece.scope]:
            return True
        if piece.kind != "support" or not (self._is_helper or piece.scope in self._scopes):
            return False
        # A new name hides one that old tests take from an import, or from further out.
        outer = {name for depth in range(len(piece.scope)) for name in self._defined[piece.scope[:depth]]}
        hidden = {
            name for name in _names_defined(piece) & used if name in {*self._imported, *outer} or "assert" in name
        }
        return bool(hidden) or reaches_other_tests(piece)


def _names_defined(piece: Piece) -> set[str]:
    """A title defines nothing: two tests may share one."""
    if piece.kind in ("test", "suite") and piece.name:
        has_title = '""' in piece.statement.head and not effects.is_definition(piece.statement)
        return set() if has_title or piece.language.ends != "indentation" else {piece.name}
    return effects.names_bound(piece.statement) if piece.kind == "support" else set()
