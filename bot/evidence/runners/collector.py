"""Gathers one command's results from the recorders, from reports and from its output."""

import contextlib
import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ...core.builds import Stage
from ...core.model import Model
from ...core.results import TestResults, bare_name
from ...workspace.builds import Collected, Collection, Printed
from ...workspace.process import Shell
from ...workspace.secrets import Secrets
from . import summaries
from .cargo import cargo
from .files import BuildFiles, Listed
from .go import go, without_go_passes
from .ids import stored
from .junit import BrokenReport, cases_in
from .loading import could_not_load, failure
from .node_test import node_test
from .tally import Tally, total
from .variables import variables_for

log = logging.getLogger(__name__)

# Output is read for a runner only if no recorder heard it.
_READERS: dict[str, Callable[[str], Iterator[Tally]]] = {
    "pytest": summaries.pytest,
    "unittest": summaries.unittest,
    "jest": summaries.jest,
    "vitest": summaries.vitest,
    "mocha": summaries.mocha,
    "node:test": node_test,
    "go": go,
    "cargo": cargo,
}
_LONG_LINE = re.compile(r"^(.{2000}).+", re.MULTILINE)
_UP_TO_DATE = re.compile(r"^> Task ((?::[\w.-]+)*):(\w+) UP-TO-DATE$", re.MULTILINE)


class _Recorded(Model):
    """One line from a recorder. The first of a run names no test."""

    runner: str
    test: str
    result: Literal["", "passed", "failed", "skipped"]
    error: str
    retried: bool = False


class ResultCollector:
    def __init__(self, report_globs: Sequence[str], secrets: Secrets) -> None:
        self._report_globs = report_globs
        self._secrets = secrets

    @contextlib.contextmanager
    def collecting(self, stage: Stage, script: str, shell: Shell) -> Iterator[Collection]:
        if stage == "setup":
            yield Collection(finish=lambda printed: Collected(printed.text, None, could_not_load(printed.text)))
            return
        files = BuildFiles(shell)
        with _results_file(shell) as results:
            env = variables_for(script, files, results) if results else {}
            yield Collection(env, partial(self._finish, files, results, set(self._reports(files))))

    def _finish(self, files: BuildFiles, results: Path | None, earlier: set[Listed], printed: Printed) -> Collected:
        relative = partial(_relative, files.shell.cwd)
        text = relative(_LONG_LINE.sub(r"\1", printed.text))
        recorded = _recorded(files, results, relative)
        read = {name: total(list(reader(text))) for name, reader in _READERS.items() if name not in recorded}
        shown = [tally for tally in read.values() if tally]
        kept = _UP_TO_DATE.findall(text)
        reports = [file for file in self._reports(files) if file not in earlier or _is_up_to_date(file, kept)]
        tally = total(_each_test_once([*recorded.values(), *shown], _reported(files, reports)))

        tests = stored(tally, lambda test: self._secrets.scrub_text(relative(test))) if tally else None
        if tests:
            tests.partial = printed.cut and bool(shown)
        output = summaries.without_pytest_passes(without_go_passes(printed.text))
        return Collected(output, tests, _could_not_load(tests, relative(_LONG_LINE.sub(r"\1", output[-50_000:]))))

    def _reports(self, files: BuildFiles) -> list[Listed]:
        return sorted({*files.jvm_reports(), *files.matching(self._report_globs)}, key=lambda file: file.path)


@contextlib.contextmanager
def _results_file(shell: Shell) -> Iterator[Path | None]:
    """In /tmp, since TMPDIR may lie in the tree, or be closed to the build's user."""
    try:
        handle, name = tempfile.mkstemp(prefix="ccx-loop-results-", dir="/tmp")
    except OSError as error:
        log.warning("No file can be made for the test results: %s", error)
        yield None
        return
    try:
        if shell.uid is not None:
            os.fchown(handle, shell.uid, shell.uid)
        yield Path(name)
    finally:
        os.close(handle)
        try:
            Path(name).unlink(missing_ok=True)
        except OSError as error:
            log.warning("The build left something else in place of %s: %s", name, error)


def _recorded(files: BuildFiles, results: Path | None, relative: Callable[[str], str]) -> dict[str, Tally]:
    contents = files.read_all(files.matching([str(results)])) if results else None
    tallies: dict[str, Tally] = {}
    for line in re.finditer(rb".+", b"".join(contents or [])):
        try:
            entry = _Recorded.model_validate_json(_without_lone_surrogates(line[0]))
        except ValidationError as error:
            log.warning("The recorded test results are broken: %s", error.errors()[0]["msg"])
            return {}
        tally = tallies.setdefault(entry.runner, Tally())
        if entry.result:
            result = failure(relative(entry.error)) if entry.result == "failed" else entry.result
            tally.cases.append((entry.test, result))
        if entry.retried and entry.result == "passed":
            tally.retried.append(entry.test)
    return tallies


def _without_lone_surrogates(line: bytes) -> bytes:
    """A title may hold half a character, which a strict JSON parser refuses."""
    pair = rb"\\\\|\\ud[89ab]..\\ud[c-f].."
    return re.sub(rb"(%b)|\\ud[89a-f].." % pair, lambda found: found[1] or b"?", line)


def _reported(files: BuildFiles, reports: list[Listed]) -> list[Tally]:
    try:
        return [Tally(cases_in(content)) for content in files.read_all(reports) or []]
    except BrokenReport as error:
        log.warning("A test report is broken: %s", error)
        return []


def _is_up_to_date(report: Listed, tasks: list[tuple[str, str]]) -> bool:
    """Gradle keeps a task's old report, and says so, if nothing that the task depends on has changed."""
    if "/test-results/" not in report.path:
        return False
    project, _, rest = report.path.partition("/build/test-results/")
    return any(rest.startswith(f"{task}/") and project.endswith(path.replace(":", "/")) for path, task in tasks)


def _each_test_once(runners: list[Tally], reports: list[Tally]) -> list[Tally]:
    """TEST_REPORTS may name the report of a runner that the bot knows anyway."""
    everything = total(reports)
    if not everything:
        return runners
    repeated = [tally.counts for tally in (*reports, everything)]
    runners = [tally for tally in runners if not (tally.unnamed and tally.counts in repeated)]
    known = {bare_name(test) for tally in runners for test, _ in tally.cases}

    def is_known(test: str) -> bool:
        """A report may put the titles of the suites before a test's own."""
        words = bare_name(test).split(" ")
        return any(" ".join(words[start:]) in known for start in range(min(len(words), 40)))

    return runners + [tally for tally in reports if not all(is_known(test) for test, _ in tally.cases) or not known]


def _could_not_load(tests: TestResults | None, output: str) -> bool:
    if not tests or not tests.failed or not tests.failures_named:
        return could_not_load(output)
    return all(tests.by_test[test] == "unloaded" for test in tests.failures)


def _relative(root: Path, text: str) -> str:
    for folder in sorted({str(root), str(root.resolve())}, key=len, reverse=True):
        text = text.replace(f"file://{folder}/", "").replace(f"{folder}/", "")
    return text
