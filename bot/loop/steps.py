"""What each step of the loop does to the record."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ..agents import Assignment, SessionLost
from ..agents.caller import AgentCaller
from ..core.builds import DIRECT_CONNECTION, Build
from ..core.calls import Session
from ..core.model import Role, Runtime
from ..errors import Fault, Stopped
from ..evidence.test_files import TestChanges, sort_changes
from ..record import Record
from ..report.text import commit_subject
from ..settings import Settings
from ..workspace import AgentEnvironment, Background, Workspace
from ..workspace.folder import RunFolder
from ..workspace.user_files import UserFiles
from . import evidence, findings
from .answers import Advice, Answer, Review, Unreadable, Work
from .diff import Diff, diff_for_prompt
from .prompting import guidance_in, prompt

REVIEW_DIFF_BYTES, SUMMARY_DIFF_BYTES = 300_000, 30_000
A = TypeVar("A", bound=Answer)


class Steps:
    def __init__(self, settings: Settings, workspace: Workspace, agents: AgentCaller, folder: RunFolder) -> None:
        self._settings, self._workspace, self._agents, self._folder = settings, workspace, agents, folder
        self._git = workspace.git
        self._written: list[str] = []

    def take(self, record: Record) -> None:
        """Each step is the method of its name."""
        self._workspace.begin(Background(record.base, record.baseline.reached_hosts if record.baseline else []))
        try:
            getattr(self, record.step)(record)
        finally:
            record.run.notes.blocked_hosts = sorted({*record.run.notes.blocked_hosts, *self._workspace.blocked_hosts()})

    def baseline(self, record: Record) -> None:
        record.baseline = self._workspace.baseline(record.base)
        if fault := setup_fault(record.baseline):
            raise fault

    def implement(self, record: Record) -> None:
        self._work(record, "implement", record.run.message or record.request.title)

    def verify(self, record: Record) -> None:
        if record.verify_cmd:
            record.builds.append(self._workspace.build(record.head))
        for finding in record.having("fixed"):
            if finding.repro and finding.reproduced:
                finding.repro_after = self._workspace.reproduce(record.head, finding.repro)

    def review(self, record: Record) -> None:
        diff, tests = self._diff(record, REVIEW_DIFF_BYTES), self._tests(record)

        def ask(problem: str | None, seat: AgentEnvironment) -> str:
            patch = None
            if diff.unshown:
                with self._folder.patch.open("rb") as whole:
                    patch = UserFiles(seat.shell).write(seat.scratch / "change.patch", whole)
            touched = tests.touched + tests.touched_in_source
            return self._prompt("review", record, diff=diff, patch=patch, touched=touched, problem=problem)

        review = self._answer(record, "reviewer", record.reviewer, Review, ask, partial(findings.check_ids, record))
        findings.take_review(record, review, diff.unshown)
        record.awaiting_approval = record.run.approval and record.needs_work and record.run.kind != "review"

    def reproduce(self, record: Record) -> None:
        for finding in record.having("open"):
            if finding.repro and not finding.repro_before:
                finding.repro_before = self._workspace.reproduce(record.head, finding.repro)

    def adjudicate(self, record: Record) -> None:
        judged = findings.to_judge(record)
        work = self._work(record, "adjudicate", f"Address review round {len(record.rounds)}", findings=judged)
        findings.take_rulings(record, judged, work.decisions)

    def evidence(self, record: Record) -> None:
        earlier = record.head_evidence
        if not earlier or earlier.why_not_checked in ("not_green", "no_build", "no_result"):
            record.evidence = evidence.gather(record, self._workspace, self._tests(record))

    def summarise(self, record: Record) -> None:
        if record.summary or record.awaiting_approval or self._settings.summary_model.lower() == "none":
            return
        runtime: Runtime = "claude" if "claude" in (record.implementer, record.reviewer) else "codex"
        diff = self._diff(record, SUMMARY_DIFF_BYTES)
        try:
            said = self._ask(record, "summariser", runtime, lambda _: prompt("summarise", record=record, diff=diff))
            record.summary = said.strip() or None
        except (Fault, Stopped) as failure:
            if isinstance(failure, Stopped) and failure.kind not in ("cost", "time", "usage_limit"):
                raise
        record.run.notes.summariser_failed = not record.summary

    def advise(self, record: Record, task: str, earlier: list[str]) -> Advice:
        """The assistant's turn. It reads the record and the code, and changes neither."""
        diff = self._diff(record, SUMMARY_DIFF_BYTES)

        def ask(problem: str | None, _: AgentEnvironment) -> str:
            return self._prompt("assistant", record, task=task, earlier=earlier, diff=diff, problem=problem)

        return self._answer(record, "assistant", record.implementer, Advice, ask)

    def adopt(self, record: Record, head: str) -> None:
        """Takes up the change where it stands now. A fix that never reached it, or was removed, is no fix."""
        if not self._git.contains(head, record.head):
            for finding in record.having("fixed"):
                if not self._git.contains(head, finding.decisions[-1].commit):
                    finding.state = "open"
        self._set_head(record, head)

    def _set_head(self, record: Record, head: str) -> None:
        if head != record.head:
            record.summary = None
        record.head = head
        record.files = [change.for_record() for change in self._git.changes(record.base, head)]
        self.write_patch(record)

    def write_patch(self, record: Record) -> None:
        self._folder.write_patch(self._git.patch(record.base, record.head, binary=True))

    def _work(self, record: Record, template: str, subject: str, **values: Any) -> Work:
        """One turn of the implementer. Whatever it leaves is recorded, however the turn ends."""

        def ask(problem: str | None, _: AgentEnvironment) -> str:
            briefed = bool(record.session and record.session.id)
            if problem and briefed:
                return prompt("retry", problem=problem)
            return self._prompt(template, record, briefed=briefed, **values)

        if not record.session or record.session.runtime != record.implementer:
            record.session = Session(runtime=record.implementer)
        earlier_calls = len(record.run.calls)
        try:
            try:
                work = self._answer(record, "implementer", record.implementer, Work, ask)
            except SessionLost:
                record.session, record.run.notes.session_rebuilt = Session(runtime=record.implementer), True
                work = self._answer(record, "implementer", record.implementer, Work, ask)
        finally:
            if len(record.run.calls) > earlier_calls:  # otherwise a limit kept the agent from its seat
                snapshot = self._workspace.snapshot(self._written, record.request.text)
                record.run.notes.undeliverable += [file.path for file in snapshot.left_out if file.why == "submodule"]
                record.run.notes.left_out += [file.path for file in snapshot.left_out if file.why != "submodule"]
                if (tree := snapshot.tree) != self._git.tree_of(record.head):
                    message = commit_subject(self._folder.secrets.scrub_text(subject))
                    self._set_head(record, self._git.commit(tree, record.head, message))
                record.session.commit = record.head
        record.answer, record.question, record.run.guidance = work.summary, (work.question or "").strip() or None, None
        return work

    def _answer(
        self,
        record: Record,
        role: Role,
        runtime: Runtime,
        kind: type[A],
        ask: Callable[[str | None, AgentEnvironment], str],
        check: Callable[[A], None] = lambda _: None,
    ) -> A:
        """An answer that cannot be read, or that contradicts itself, gets one retry."""
        problem = None
        for _ in range(2):
            said = self._ask(record, role, runtime, partial(ask, problem), kind.shape())
            try:
                check(answer := kind.read(said))
            except Unreadable as unreadable:
                problem = str(unreadable)
            else:
                return answer
        raise Fault(
            f"{runtime.title()}, the {role}, gave no usable answer in two tries: {problem}.",
            "Both answers are in the run folder.",
        )

    def _ask(
        self, record: Record, role: Role, runtime: Runtime, text: Callable[[AgentEnvironment], str], schema: Any = None
    ) -> str:
        run = record.run
        seconds = run.max_minutes * 60 - sum(call.seconds for call in run.budgeted_calls)
        if run.spent_usd >= run.max_cost_usd:
            raise Stopped("cost", f"The agents spent ${run.spent_usd:.2f}, and MAX_COST_USD is {run.max_cost_usd:g}.")
        if seconds <= 0:
            raise Stopped("time", f"The agents timed out: MAX_MINUTES is {run.max_minutes:g}.")
        session = record.session if role == "implementer" else None
        budget = run.max_cost_usd - run.spent_usd
        reply = self._agents.ask(Assignment(role, runtime, record.head, text, budget, seconds, schema, session))
        run.calls.append(reply.call)
        record.session = reply.session or record.session
        self._written = list(reply.written)
        if reply.failure:
            raise reply.failure
        return reply.answer

    def _diff(self, record: Record, room: int) -> Diff:
        return diff_for_prompt(self._git, record.base, record.head, self._git.changes(record.base, record.head), room)

    def _tests(self, record: Record) -> TestChanges:
        return sort_changes(self._git, record.base, self._git.changes(record.base, record.head), record.verify_cmd)

    def _prompt(self, name: str, record: Record, **values: Any) -> str:
        return prompt(name, record=record, guidance=guidance_in(self._git, record.base), **values)


def needs_baseline(record: Record) -> bool:
    """Once per base commit, unless the last try could not even start. In place, only while the tree is still base."""
    possible = bool(record.setup_cmd or record.verify_cmd) and (record.isolated or record.head == record.base)
    return possible and (not record.baseline or setup_fault(record.baseline) is not None)


def setup_fault(baseline: Build) -> Fault | None:
    """A red baseline is fine ("fix the failing test") unless the build could not even be tried."""
    if baseline.passed:
        return None
    name = "SETUP_CMD" if baseline.stage == "setup" else "VERIFY_CMD"
    said = f"{name} failed before any change (exit {baseline.exit_code})"
    if hosts := [host for host in baseline.blocked_hosts if host != DIRECT_CONNECTION]:
        return Fault(
            f"{said}, with connections blocked.", f"Add `AGENT_HOSTS: {' '.join(hosts)}` to the workflow's env."
        )
    if baseline.blocked_hosts:
        return Fault(f"{said}, with connections blocked that ignore the proxy.", "Set `AGENT_NETWORK: open`.")
    if baseline.could_not_run:
        return Fault(f"{said}: a program is missing or not executable.", f"Install it first, or correct {name}.")
    if baseline.stage == "setup":
        remedy = "It timed out; raise VERIFY_MINUTES." if baseline.timed_out else "Correct it, going by its output."
        return Fault(f"{said}.", remedy)
    return None
