"""The two extra builds: base's tests on the new code, and the new tests on base's code."""

from collections.abc import Mapping

from ..core.builds import Build
from ..evidence.test_files import TestChanges
from ..record import Checks, Evidence, Record
from ..workspace import Workspace
from ..workspace.git import Blob, printable


def gather(record: Record, workspace: Workspace, tests: TestChanges) -> Evidence:
    touched, new = tests.touched + tests.touched_in_source, tests.new + tests.new_in_source
    checks = Checks(original_tests="not_checked" if touched else "none", new_tests="not_checked" if new else "none")
    evidence = Evidence(
        commit=record.head,
        checks=checks,
        touched_tests=[printable(path) for path in touched],
        new_tests=[printable(path) for path in new],
    )
    if not record.build or record.red or not workspace.clean_trees:
        evidence.why_not_checked = "no_build" if not record.build else "not_green" if record.red else "in_place"
        return evidence

    if tests.touched_in_source or tests.new_in_source:
        evidence.why_not_checked = "in_source"
    if tests.touched:
        evidence.original_build = build = _build_variant(record, workspace, record.head, tests.originals)
        if not _conclusive(build):
            evidence.why_not_checked = "no_result"
        elif not build.passed:
            checks.original_tests = "fail"
        elif not tests.touched_in_source:
            checks.original_tests = "pass"
    if tests.new and record.baseline and not record.baseline.passed:
        evidence.why_not_checked = "red_baseline"  # it would fail with or without the new tests
    elif tests.new:
        build = _build_variant(record, workspace, record.base, tests.replacements)
        if not _conclusive(build):
            evidence.why_not_checked = "no_result"
        elif not build.passed:
            checks.new_tests = "fail_before"
        elif not tests.new_in_source:
            checks.new_tests = "pass_before"
    return evidence


def _build_variant(record: Record, workspace: Workspace, commit: str, files: Mapping[str, Blob | None]) -> Build:
    """Builds `commit` with `files` laid over it, unless that very tree has been built already."""
    git = workspace.git
    variant = git.commit_with(commit, files, "A variant for an evidence check")
    for known in (record.build, record.baseline):
        if known and git.tree_of(known.commit) == git.tree_of(variant):
            return known
    return workspace.build(variant)


def _conclusive(build: Build) -> bool:
    return build.stage == "verify" and not build.timed_out and not build.could_not_run
