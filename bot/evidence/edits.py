"""What a diff does to the tests, without building anything."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..core.checks import TestEdits
from ..workspace.git import Git, printable
from . import line_edits
from .changed_tests import ChangedTests
from .code.matching import Alteration
from .code.pieces import Piece
from .code.statements import Statement
from .conventions import language_of
from .test_files import TestFile

EXCERPT_LINES = 40
LINES_OF_ONE_STATEMENT = 8
LONGEST_LINE = 200

_ABOUT_SKIPPING = re.compile(r"skip|xfail|expectedFailure|ignore|todo|pending|disable", re.IGNORECASE)


@dataclass(frozen=True)
class _Altered:
    essence: str  # the same, however lines shift and whatever else is added
    lines: tuple[str, ...]


def test_edits(git: Git, base: str, head: str, verify_cmd: str | None) -> TestEdits:
    return edits_in(ChangedTests(git, base, head, verify_cmd))


test_edits.__test__ = False  # type: ignore[attr-defined]  # pytest would take it for a test


def edits_in(tests: ChangedTests) -> TestEdits:
    altered = _altered(tests)
    pairs = [(old, new) for old, new in tests.matching.pairs.items() if old.kind == "test"]
    changed = [piece for piece in tests.changed if piece.kind == "test"]
    added = [piece for piece in tests.matching.added if piece.kind == "test"]
    return TestEdits(
        touched=sorted(map(printable, {*altered, *_touched(tests)})),
        new=sorted(map(printable, tests.written_paths)),
        altered={printable(path): _digest(found) for path, found in altered.items()},
        excerpt=_excerpt(altered),
        conditional_skips=_skips_are_conditional(tests, added + changed),
        speaks_of_no_skip=_speaks_of_no_skip(tests, added),
        renamed={name_of(old): name_of(new) for old, new in pairs if old.name != new.name},
        written=sorted({*map(name_of, added + changed)}),
        changed=sorted({*map(name_of, changed)}),
        switched_off=[id_of(piece) for piece in _switched_off(tests, added)],
        removed=[id_of(piece) for piece in _removed(tests)],
    )


def name_of(piece: Piece) -> str:
    return printable(piece.name[:LONGEST_LINE])


def id_of(piece: Piece) -> str:
    return f"{printable(piece.path)}::{name_of(piece)}"


def _touched(tests: ChangedTests) -> Iterator[str]:
    yield from (runner.change.old_path for runner in tests.runners if runner.change.old)
    for path, read in tests.by_old_path.items():
        if read.file.kind == "in_source" and (not read.old or read.has_same_pieces):
            continue
        if read.file.before is not None:
            yield path


def _altered(tests: ChangedTests) -> dict[str, list[_Altered]]:
    altered = defaultdict(list)
    for alteration in tests.matching.alterations:
        altered[alteration.path].append(_Altered(_essence(alteration), tuple(_lines(tests, alteration))))
    by_lines = [(runner.change.old_path, runner.altered) for runner in tests.runners if tests.base_has_tests]
    by_lines += [(path, _altered_lines(read.file)) for path, read in tests.by_old_path.items() if not read.language]
    for path, lines in by_lines:
        if lines:
            altered[path].append(_Altered("\n".join(lines), tuple(lines)))
    return dict(sorted(altered.items()))


def _altered_lines(file: TestFile) -> list[str]:
    if file.before is None:
        return []
    texts = [file.before, file.after or ""]
    if file.kind == "in_source" and (language := language_of(file.change.path)):
        # All that can be said of unreadable source is that its tests follow their first mark.
        texts = [text[mark.start() :] if (mark := language.in_source.search(text)) else "" for text in texts]
    return line_edits.in_data(file.change.old_path, *texts)


def _essence(alteration: Alteration) -> str:
    """A doubted test counts whole. A doubted table does not, as other tests add their rows to it."""
    parts = [statement for each in alteration.differences for statement in (each.old, each.new)]
    if alteration.new and alteration.new.kind == "test":
        parts.append(alteration.new.statement)
    name = alteration.old.name if alteration.old else ""
    return "\0".join([name, *(statement.text if statement else "" for statement in parts)])


def _digest(found: list[_Altered]) -> str:
    essences = "\n".join(sorted(each.essence for each in found))
    return hashlib.sha256(essences.encode(errors="surrogateescape")).hexdigest()[:16]


def _lines(tests: ChangedTests, alteration: Alteration) -> Iterator[str]:
    before = tests.by_old_path[alteration.old.path].file.lines_before if alteration.old else []
    after = tests.by_path[alteration.new.path].file.lines_after if alteration.new else []
    for difference in alteration.differences:
        lost = _source_of(difference.old, before)
        gained = _source_of(difference.new, after)
        yield from [f"-{line}" for line in lost if line not in gained][:LINES_OF_ONE_STATEMENT]
        yield from [f"+{line}" for line in gained if line not in lost][:LINES_OF_ONE_STATEMENT]


def _source_of(statement: Statement | None, lines: list[str]) -> list[str]:
    return lines[statement.lines.start - 1 : statement.lines.stop - 1] if statement else []


def _excerpt(altered: dict[str, list[_Altered]]) -> str:
    lines = []
    for path, found in altered.items():
        lines += [f"@@ {path}"] if len(altered) > 1 else []
        # A suite's line is found once for each test in it.
        lines += [line for each in dict.fromkeys(each.lines for each in found) for line in each]
    rest = [f"@@ and {len(lines) - EXCERPT_LINES:,} more lines"] if len(lines) > EXCERPT_LINES else []
    return "\n".join(printable(line[:LONGEST_LINE]) for line in [*lines[:EXCERPT_LINES], *rest])


def _switched_off(tests: ChangedTests, added: list[Piece]) -> list[Piece]:
    """By a skip of their own, of their suite, or of their whole file."""
    support = [piece for read in tests.files for piece in read.new if piece.kind == "support" and not piece.around]
    whole_files = {piece.path for piece in support if piece.runs_by_itself and False in piece.skips}
    return [piece for piece in added if False in piece.skips or piece.path in whole_files]


def _removed(tests: ChangedTests) -> Iterator[Piece]:
    for each in tests.matching.alterations:
        was_live = each.old and each.old.kind == "test" and False not in each.old.skips
        if each.old and was_live and (not each.new or False in each.new.skips):
            yield each.old


def _skips_are_conditional(tests: ChangedTests, written: list[Piece]) -> bool:
    """A skip may lie in a helper, or behind a marker such as `@needs_db`."""
    paths = {piece.path for piece in written}
    support = [piece for path in paths for piece in tests.by_path[path].new if piece.kind == "support"]
    support += [piece for piece in tests.matching.added if piece.kind == "support"]
    skips = [guarded for piece in written + support for guarded in piece.skips]
    skips += [True for piece in written if piece.has_named_condition]
    return bool(skips) and all(skips)


def _speaks_of_no_skip(tests: ChangedTests, added: list[Piece]) -> bool:
    """By its words, since a skip can be spelled in more ways than the conventions know."""
    if not added or tests.runners or any(piece.skips for piece in added):
        return False
    known = {piece.statement.text for read in tests.files for piece in read.old}
    texts = {piece.statement.text for read in tests.files for piece in read.new} - known
    return not any(map(_ABOUT_SKIPPING.search, texts))
