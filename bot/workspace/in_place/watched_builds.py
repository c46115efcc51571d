"""Builds in a tree that a person may be working in. The result is about the files as they stood throughout."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.builds import Build
from .. import Background
from ..builds import Builder
from ..change.byproducts import created_files
from ..change.tree import Signature, Survey
from ..git import Git, printable
from ..process import Shell
from .own_tree import OwnTree
from .repository import Stashes


@dataclass(frozen=True)
class _Start:
    commit: str  # the tree as it stood
    survey: Survey
    signatures: dict[str, Signature]
    stashes: Stashes
    in_change: set[str]


@dataclass(frozen=True)
class _Effects:
    """What happened to the tree during one build, by the build's doing or a person's."""

    survey: Survey
    created: list[str]
    changed: set[str]  # tracked files with other content now, and files of the change that have come back
    touched: set[str]  # tracked files that were written, whatever they hold now
    stashed: bool
    popped: set[str]


class WatchedBuilds:
    def __init__(self, git: Git, own: OwnTree, builder: Builder, shell: Shell, check_head: Callable[[], None]) -> None:
        self._git = git
        self._own = own
        self._builder = builder
        self._shell = shell
        self._check_head = check_head
        self._written_before: set[str] = set()

    def baseline(self, base: str, background: Background) -> Build:
        """What differs afterwards stays as it is, outside the change: nobody can tell whether the build did it."""
        memory = self._own.memory
        start = self._start(base, background, set())
        try:
            build = self._builder.build(self._shell, start.commit)
        finally:
            effects = self._effects_since(start)
            memory.changed_by_base = effects.survey.edited.keys() - effects.popped - memory.kept_out
            memory.touched_by_base = effects.touched - effects.popped
            self._remember(effects, memory.changed_by_base)
        build.changed_files = sorted(map(printable, memory.changed_by_base))
        build.created_files = effects.created
        return build

    def build(self, commit: str, background: Background) -> Build:
        in_change = self._git.paths_between(background.base or commit, commit)
        first, effects = self._once(commit, background, in_change)
        if not (effects.changed or effects.touched or effects.stashed):
            return first
        self._written_before |= effects.changed | effects.touched
        build, effects = self._once(first.commit, background, in_change)
        if effects.stashed:
            differing = effects.changed | effects.touched or in_change
        else:
            # A file that is only written again, with the same content, is a generator's work.
            differing = effects.changed
            self._remember(effects, differing & self._written_before)
        self._written_before |= differing
        build.changed_files = sorted(map(printable, differing))
        build.created_files = sorted({*first.created_files, *build.created_files})
        return build

    def _once(self, commit: str, background: Background, in_change: set[str]) -> tuple[Build, _Effects]:
        """Its effects come without what base's build does to files outside the change."""
        memory = self._own.memory
        start = self._start(commit, background, in_change)
        try:
            build = self._builder.build(self._shell, start.commit)
        finally:
            effects = self._effects_since(start)
            usual = memory.changed_by_base - start.in_change - effects.popped
            self._remember(effects, usual)
        effects.changed.difference_update(usual)
        effects.touched.difference_update(usual, memory.touched_by_base - start.in_change)
        build.created_files = effects.created
        return build, effects

    def _start(self, commit: str, background: Background, in_change: set[str]) -> _Start:
        background.check_may_execute()
        own = self._own
        own.point_at(commit)
        stashes = Stashes.of(self._git)
        # First, so that a save from now on is noticed afterwards.
        signatures = {path: own.tree.signature(path) for path in own.tree.tracked.blobs}
        survey = own.survey()
        self._check_head()
        edits = own.edits(survey, background.byproducts, wanted_anyway=in_change)
        standing = own.commit(commit, edits)
        signatures |= {path: survey.new[path] for path in edits if path in survey.new}
        return _Start(standing, survey, signatures, stashes, in_change | self._git.paths_between(commit, standing))

    def _effects_since(self, start: _Start) -> _Effects:
        """Notes new files as by-products, also where the build was interrupted or HEAD has moved."""
        own = self._own
        tree = own.tree
        after = own.survey()
        stashed = Stashes.of(self._git) != start.stashes
        popped = start.stashes.paths(self._git) if stashed else set()
        returned = (after.new.keys() - start.survey.new.keys()) & (start.in_change | popped)
        theirs = returned | own.memory.kept_out
        byproducts = {path: signature for path, signature in after.new.items() if path not in theirs}
        created = created_files(tree, start.survey, Survey(new=byproducts, hidden=after.hidden, caches=after.caches))
        own.memory.outside |= byproducts.keys() - start.survey.new.keys()
        own.memory.outside.update(created)
        own.save()
        self._check_head()
        changed = {path for path, found in after.edited.items() if start.survey.edited.get(path) != found}
        touched = {path for path, signature in start.signatures.items() if tree.signature(path) != signature}
        not_ours = own.memory.kept_out | tree.tracked.gitlinks
        return _Effects(after, created, (changed | returned) - not_ours, touched - not_ours, stashed, popped)

    def _remember(self, effects: _Effects, paths: set[str]) -> None:
        self._own.note_left_by_build(effects.survey, paths)
        self._own.save()
