"""The verifier's trees and homes, and the throwaway copy in which a reviewer's commands run.

What a set-up installs is full of absolute paths, so all of them take turns at one path. The rest wait out of reach.
"""

import contextlib
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from .checkout import Checkout
from .confinement import RoleFolder
from .disk import Mirror, remove
from .repositories import Repositories
from .user_git import Branches


@dataclass
class BuildTree:
    """A tree and a home. Nothing runs in them after their build, until both are made new."""

    parked: Path
    checkout: Checkout
    home: Mirror
    holds: str | None = None  # the git tree that was last set up here
    installed: bool = False  # that set-up passed
    as_committed: tuple[str, Branches] | None = None  # set once the tracked files are git's again


class BuildTrees:
    def __init__(self, repositories: Repositories, verifier: RoleFolder, name: str) -> None:
        self.path = verifier.path / "src" / name
        self._repositories = repositories
        self._verifier = verifier
        self._trees: list[BuildTree] = []
        self._copy = repositories.private / "copy"
        self._mirror = Mirror(verifier.uid)
        verifier.create(self._copy)
        self._free_at_first = shutil.disk_usage(self._copy).free

    def holding(self, git_tree: str) -> BuildTree | None:
        return next((tree for tree in self._trees if tree.holds == git_tree), None)

    @contextlib.contextmanager
    def made_new(
        self, commit: str, branches: Branches, home: Path, worth_keeping: Collection[str]
    ) -> Iterator[BuildTree]:
        """One that holds git's content and a copy of `home`, and nothing else. It spares the git trees named."""
        verifier = self._verifier
        tree = self.holding(self._repositories.main.tree_of(commit)) or self._spare(worth_keeping)
        tree.holds = None
        tree.as_committed = None
        with self._in_place_of_verifier(tree.parked):
            tree.checkout.switch(commit, branches, clean=True)
            verifier.home.chmod(0o700)
            tree.home.update(home, verifier.home)
            verifier.empty(verifier.tmp)
            yield tree
            remove(verifier.tmp)

    @contextlib.contextmanager
    def copy_of(self, tree: BuildTree, commit: str, branches: Branches) -> Iterator[None]:
        """The reviewer's, as the build left it, but with the tracked files and the `.git` of `commit`."""
        if tree.as_committed != (commit, branches):
            with self._in_place_of_verifier(tree.parked):
                tree.checkout.switch(commit, branches, clean=False)
            tree.as_committed = (commit, branches)
        self._mirror.update(tree.parked, self._copy)
        with self._in_place_of_verifier(self._copy):
            yield

    def _spare(self, worth_keeping: Collection[str]) -> BuildTree:
        unneeded = [tree for tree in self._trees if tree.holds not in worth_keeping]
        # Keeping one saves a set-up, which is not worth a full disk.
        crowded = shutil.disk_usage(self._copy).free < self._free_at_first * 2 / 3
        if unneeded or (crowded and self._trees):
            return (unneeded or self._trees)[0]
        verifier = self._verifier
        parked = self._repositories.private / f"build-{len(self._trees)}"
        verifier.create(parked)
        verifier.empty(parked / verifier.home.name)
        checkout = Checkout(self._repositories, self._repositories.main, self.path, verifier, "building")
        self._trees.append(BuildTree(parked, checkout, Mirror(verifier.uid)))
        return self._trees[-1]

    @contextlib.contextmanager
    def _in_place_of_verifier(self, parked: Path) -> Iterator[None]:
        parked.rename(self._verifier.path)
        try:
            yield
        finally:
            self._verifier.path.rename(parked)
