"""Gathers what the rule needs to know about each file that a turn has left."""

import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ...core.files import LeftOut
from ..git import printable
from .byproducts import Byproducts
from .kinds import Words, is_generated_source, is_test_output
from .paths import entry_for, name_of
from .rule import Claim, FileKind, Ruling, rule_on_tracked, rule_on_untracked
from .tree import Survey, Tree

log = logging.getLogger(__name__)

MOST_NAMED = 10  # more files of one folder are named as that folder


@dataclass(frozen=True)
class Signs:
    """What shows that a file is meant for the change, besides the tree itself."""

    written: set[str]
    staged: set[str]
    words: Words
    from_target: set[str]  # a merge brought them
    earlier: Mapping[str, Claim]


class Files:
    def __init__(self, tree: Tree, before: Survey, after: Survey, signs: Signs, byproducts: Collection[str]) -> None:
        self.claims: dict[str, Claim] = {}
        self._tree = tree
        self._before = before
        self._after = after
        self._signs = signs
        self._byproducts = Byproducts(tree, byproducts)

    def tracked_rulings(self, setup_edits: Mapping[str, str]) -> dict[str, Ruling]:
        rulings: dict[str, Ruling] = {}
        for path, fingerprint in self._after.edited.items():
            touched = self._before.edited.get(path) != fingerprint or path in self._signs.from_target
            claim = self._claim(path, touched, hidden=False, by_name=True)
            rulings[path] = rule_on_tracked(path, claim, as_setup_leaves_it=setup_edits.get(path) == fingerprint)
        for path in self._tree.tracked.unwatched:
            if self._changed_since(path, self._before.time) or path in self._signs.earlier:
                self._claim(path, True, hidden=False, by_name=True)
                detail = "git is told to overlook its edits"
                rulings[path] = LeftOut(path=printable(path), why="ignored", detail=detail)
        return rulings

    def untracked_rulings(self) -> dict[str, Ruling]:
        after = self._after
        hidden = {path: self._is_touched(path) for path in self._hidden_files()}
        for folder in (path for path in after.hidden if path.endswith("/")):
            hidden[folder] = False
            if folder not in after.caches or is_generated_source(folder):
                written = list(itertools.islice(self._touched_in(folder), MOST_NAMED + 1))
                hidden |= dict.fromkeys(written if len(written) <= MOST_NAMED else [folder], True)
        # A file in a cache can be chosen for the change, unless git ignores it as well.
        chosen = self._signs.written | self._signs.staged
        cached = {path for path in hidden if entry_for(path, after.caches)}
        cached -= self._tree.ignored_among(cached & (chosen | self._signs.earlier.keys()))
        rulings: dict[str, Ruling] = {}
        for path, touched in (hidden | {path: self._is_touched(path) for path in after.new}).items():
            built = self._byproducts.entry_for(path)
            kind = self._kind(path, path in cached, path in hidden, bool(built))
            # A build's folder is full of copies, such as `build/lib/calc.py`.
            may_be_copy = (built or "").endswith("/") and not is_generated_source(path)
            by_name = not may_be_copy and name_of(path).rstrip("/") not in self._tree.tracked.names
            claim = self._claim(path, touched, hidden=path in hidden, by_name=by_name, folder=built)
            unexplained = kind == "ignored" and claim.touched and not built and not is_test_output(path)
            beside = unexplained and self._tree.tracked.has_neighbours_like(path)
            rulings[path] = rule_on_untracked(path, claim, kind, beside_tracked=beside)
        return rulings

    def by_folder(self, left_out: Mapping[str, LeftOut]) -> list[LeftOut]:
        groups = defaultdict(list)
        for path, file in sorted(left_out.items()):
            folder = entry_for(path, self._after.hidden) or entry_for(path, self._before.hidden)
            groups[folder or self._byproducts.entry_for(path) or path, file.why, file.doubtful].append(file)
        named = []
        for (folder, why, doubtful), files in groups.items():
            whole = LeftOut(path=printable(folder), why=why, doubtful=doubtful)
            inside = [file for file in files if file.path != whole.path]
            named += (inside or files) if len(files) <= MOST_NAMED else [whole]
        return named

    def _kind(self, path: str, cached: bool, hidden: bool, built: bool) -> FileKind:
        if hidden:
            return "cache" if cached else "ignored"
        if built and path not in self._signs.from_target:
            return "built"
        return "was_ignored" if entry_for(path, self._before.hidden) else "unknown"

    def _claim(self, path: str, touched: bool, *, hidden: bool, by_name: bool, folder: str | None = None) -> Claim:
        names = {path, folder or path}
        self.claims[path] = Claim(
            touched=touched,
            written=path in self._signs.written,
            staged=path in self._signs.staged,
            named=any(self._signs.words.ask_for(name, hidden=hidden, by_name=by_name) for name in names),
            since=self._before.time,
        ).adding(self._signs.earlier.get(path))
        return self.claims[path]

    def _hidden_files(self) -> list[str]:
        """Those that stand alone, and those in a hidden folder that something points to."""
        pointed_to = {*self._signs.written, *self._signs.staged, *self._signs.earlier, *self._signs.words.paths}
        inside = [path for path in pointed_to if entry_for(path, self._after.hidden) and self._tree.is_file(path)]
        return [path for path in (*self._after.hidden, *inside) if not path.endswith("/")]

    def _is_touched(self, path: str) -> bool:
        before = self._before
        if path in self._signs.from_target:
            return True
        if signature := before.new.get(path) or before.hidden.get(path):
            return signature != self._tree.signature(path)
        if folder := entry_for(path, before.hidden):
            earlier = self._signs.earlier.get(folder)
            return self._changed_since(path, earlier.since if earlier else before.time)
        return True

    def _changed_since(self, path: str, time: int) -> bool:
        return self._tree.signature(path) >= (time,)

    def _touched_in(self, folder: str) -> Iterator[str]:
        pending = [folder]
        while pending:
            current = pending.pop()
            try:
                entries = list(os.scandir(self._tree.path / current))
            except OSError as error:
                log.debug("Could not list %s: %s", current, error)
                continue
            for entry in entries:
                path = current + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    if self._is_touched(path):
                        yield path
                elif self._changed_since(path, self._before.time) and self._was_moved_here(path):
                    yield f"{path}/"
                else:
                    pending.append(f"{path}/")

    def _was_moved_here(self, folder: str) -> bool:
        """The files in such a folder keep their old times."""
        return self._tree.signature(folder)[1:] < (self._before.time,)
