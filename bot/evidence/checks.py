"""The two extra builds: base's tests on the new code, and the new tests on base's code."""

from collections.abc import Mapping

from ..core.builds import Build
from ..core.checks import Check, Failed, Inconclusive, NotNeeded, Passed, TestChecks, TestEdits
from ..workspace import Workspace
from ..workspace.git import Blob, Git, printable
from .test_files import sort_changes


def test_edits(git: Git, base: str, head: str, verify_cmd: str | None) -> TestEdits:
    changes = git.changes(base, head)
    tests = sort_changes(git, base, changes, verify_cmd)
    touched = tests.touched + tests.touched_in_source
    altered = {printable(c.old_path): c.new.id if c.new else "" for c in changes if c.old_path in touched}
    new = [printable(path) for path in tests.new + tests.new_in_source]
    return TestEdits(touched=[printable(path) for path in touched], new=new, altered=altered)


def run_checks(
    workspace: Workspace, base: str, head: str, verify_cmd: str | None, baseline: Build | None, build: Build | None
) -> TestChecks:
    git = workspace.git
    tests = sort_changes(git, base, git.changes(base, head), verify_cmd)

    def variant(commit: str, files: Mapping[str, Blob | None], passes: bool) -> Check:
        if not build or not workspace.clean_trees:
            return Inconclusive(why="in_place" if build else "no_build")
        commit = git.commit_with(commit, files, "A variant for an evidence check")
        known = (each for each in (build, baseline) if each and git.tree_of(each.commit) == git.tree_of(commit))
        made = next(known, None) or workspace.build(commit)
        if made.timed_out or made.stage != "verify" or made.could_not_run:
            return Inconclusive(why="timed_out" if made.timed_out else "could_not_start")
        return Passed() if made.passed == passes else Failed(build=made)

    originals = variant(head, tests.originals, True) if tests.touched else NotNeeded()
    if tests.touched_in_source and not isinstance(originals, Failed):
        originals = Inconclusive(why="in_source")
    if tests.new and baseline and not baseline.passed:
        return TestChecks(original_tests=originals, new_tests=Inconclusive(why="red_baseline"))
    new = variant(base, tests.replacements, False) if tests.new else NotNeeded()
    return TestChecks(original_tests=originals, new_tests=new)
