"""The builds that have run, and a way to run more."""

from collections.abc import Callable

from ..core.builds import Build
from ..core.results import TestResults
from ..workspace import Workspace
from .variants import Files


class Builds:
    def __init__(self, workspace: Workspace, baseline: Build | None, build: Build) -> None:
        self._workspace = workspace
        self._known = [build, baseline] if baseline else [build]
        self.can_swap = workspace.clean_trees
        self.base_is_red = bool(baseline and not baseline.passed)
        self.head_is_red = not build.passed
        self.on_base = baseline.tests if baseline else None
        self.on_head = build.tests

    def variant(self, commit: str, files: Files, is_surprising: Callable[[Build], bool]) -> Build:
        """Builds `commit` with `files` laid over it. A surprising failure may be a flake, so it gets a second try."""
        git = self._workspace.git
        variant = git.commit_with(commit, files, "A variant for an evidence check")
        for known in self._known:
            if git.tree_of(known.commit) == git.tree_of(variant):
                return known
        build = self._workspace.build(variant)
        if build.passed or build.timed_out or not is_surprising(build):
            return build
        return self._workspace.build(variant)


def failures_beyond(known: TestResults | None, build: Build) -> list[str]:
    failed_anyway = known.failures if known else []
    return [test for test in build.tests.failures if test not in failed_anyway] if build.tests else []
