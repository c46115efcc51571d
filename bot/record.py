"""The typed story of a change. Every report is rendered from it, and a run resumes from it."""

from typing import Literal

from pydantic import Field

from .core.builds import Build
from .core.calls import Call, Session, Usage
from .core.files import FileChange
from .core.model import Model, Runtime

Step = Literal["baseline", "implement", "verify", "review", "reproduce", "adjudicate", "evidence", "summarise", "done"]
RunKind = Literal["request", "message", "review", "fix", "dismiss"]
Severity = Literal["critical", "high", "medium", "low"]
Outcome = Literal["error", "stopped", "waiting", "no_change", "failing", "passed", "disputed", "unresolved"]

EXIT_CODES: dict[Outcome, int] = {
    "passed": 0,
    "error": 1,
    "disputed": 3,
    "unresolved": 4,
    "failing": 5,
    "no_change": 6,
    "waiting": 7,
    "stopped": 8,
}


class Request(Model):
    title: str
    text: str
    source: str
    unseen_images: int = 0


class Decision(Model):
    """The implementer's answer to a finding. `not_fixed` is a claim of FIXED that changed nothing."""

    round: int
    turn: int  # shared by the decisions of one answer
    by: Runtime
    verdict: Literal["fixed", "not_fixed", "rejected"]
    reason: str
    commit: str


class Finding(Model):
    id: str
    round: int
    by: Runtime
    severity: Severity
    path: str
    line: int | None
    title: str
    detail: str
    repro: str | None = None
    state: Literal["open", "fixed", "rejected", "withdrawn", "dismissed"] = "open"
    ordered: bool = False  # a person sided with the reviewer
    decisions: list[Decision] = []
    repro_before: Build | None = None
    repro_after: Build | None = None

    @property
    def rejection(self) -> Decision | None:
        return self.decisions[-1] if self.decisions and self.decisions[-1].verdict == "rejected" else None

    @property
    def reproduced(self) -> bool:
        run = self.repro_before
        return run is not None and not (run.passed or run.timed_out or run.could_not_run)

    @property
    def proved_fixed(self) -> bool:
        return self.state == "fixed" and self.reproduced and self.repro_after is not None and self.repro_after.passed


class Round(Model):
    number: int
    commit: str
    reviewer: Runtime
    implementer: Runtime
    build: Build | None
    verdict: Literal["PASS", "ISSUES"]
    upheld: list[str] = []
    unshown: list[str] = []  # files whose diff the prompt only named


class Checks(Model):
    verify: Literal["pass", "fail", "none"] = "none"
    original_tests: Literal["pass", "fail", "none", "not_checked"] = "not_checked"
    new_tests: Literal["fail_before", "pass_before", "none", "not_checked"] = "not_checked"


class Evidence(Model):
    """What the extra builds showed about one commit."""

    commit: str
    checks: Checks
    touched_tests: list[str] = []  # existing tests, and what runs them
    new_tests: list[str] = []
    why_not_checked: Literal["in_place", "not_green", "no_build", "in_source", "no_result", "red_baseline", ""] = ""
    original_build: Build | None = None


class Ending(Model):
    outcome: Literal["error", "stopped"]
    cause: str
    message: str


class Notes(Model):
    """Things that the reader should know, and that no outcome depends on."""

    session_rebuilt: bool = False
    summariser_failed: bool = False
    blocked_hosts: list[str] = []
    undeliverable: list[str] = []  # submodules that were edited
    left_out: list[str] = []  # files that a build created, and that then changed during the implementer's turn
    restored: list[str] = []  # tracked files that a build changed, put back


class Run(Model):
    """What one label, message or command asked for, and what that cost."""

    kind: RunKind
    trigger: str  # the id of that label or message
    start: str
    message: str | None = None
    guidance: str | None = None  # a person's answer or advice, until the implementer has acted on it
    adopted: str | None = None  # a person's own commit or edits, which the run found when it went on
    earlier_rounds: int = 0
    earlier_calls: int = 0  # made before the run last went on, so outside its fresh budget
    max_rounds: int = 0
    max_cost_usd: float = 0
    max_minutes: float = 0
    approval: bool = False
    seconds: float = 0
    calls: list[Call] = []
    ending: Ending | None = None
    notes: Notes = Field(default_factory=Notes)

    @property
    def usage(self) -> Usage:
        return sum((call.usage for call in self.calls), Usage())

    @property
    def budgeted_calls(self) -> list[Call]:
        return self.calls[self.earlier_calls :]

    @property
    def spent_usd(self) -> float:
        return sum(call.usage.cost_usd for call in self.budgeted_calls)


class Record(Model):
    id: str
    request: Request
    base: str
    head: str
    run: Run
    implementer: Runtime = "claude"
    reviewer: Runtime = "codex"
    setup_cmd: str | None = None
    verify_cmd: str | None = None
    isolated: bool = False
    step: Step = "baseline"  # the next one to take
    after_baseline: Step = "implement"
    session: Session | None = None
    instructions: list[str] = []  # people's messages, which amend the request
    answer: str = ""  # the implementer's own account, never shown to the reviewer
    question: str | None = None
    awaiting_approval: bool = False
    baseline: Build | None = None
    builds: list[Build] = []
    rounds: list[Round] = []
    findings: list[Finding] = []
    files: list[FileChange] = []
    evidence: Evidence | None = None
    summary: str | None = None

    def having(self, *states: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.state in states]

    def decided(self, round: int, verdict: str) -> list[Finding]:
        return [f for f in self.findings if any((d.round, d.verdict) == (round, verdict) for d in f.decisions)]

    @property
    def interrupted(self) -> bool:
        return self.step != "done" and not self.question

    @property
    def head_builds(self) -> list[Build]:
        return [build for build in self.builds if build.commit == self.head]

    @property
    def build(self) -> Build | None:
        """The last verification of head."""
        return next(reversed(self.head_builds), None)

    @property
    def red(self) -> bool:
        return self.build is not None and not self.build.passed

    @property
    def unbuilt(self) -> bool:
        return bool(self.verify_cmd and self.files and not self.build)

    @property
    def needs_work(self) -> bool:
        return self.red or bool(self.having("open"))

    @property
    def flaky(self) -> bool:
        return len({build.passed for build in self.head_builds}) > 1

    @property
    def reviewed(self) -> bool:
        return bool(self.rounds) and self.rounds[-1].commit == self.head

    @property
    def rounds_used(self) -> int:
        return len(self.rounds) - self.run.earlier_rounds

    @property
    def head_evidence(self) -> Evidence | None:
        return self.evidence if self.evidence and self.evidence.commit == self.head else None

    @property
    def checks(self) -> Checks:
        checks = self.head_evidence.checks if self.head_evidence else Checks()
        verify = "none" if self.build is None else "fail" if self.red else "pass"
        return checks.model_copy(update={"verify": verify})

    @property
    def outcome(self) -> Outcome:
        if self.run.ending:
            return self.run.ending.outcome
        if self.question or self.awaiting_approval:
            return "waiting"
        if self.step != "done":
            return "stopped"  # as it stands if the process is killed now
        return "no_change" if self.only_answered or not self.files else self.standing

    @property
    def only_answered(self) -> bool:
        return self.run.kind in ("request", "message") and self.head == self.run.start and not self.rounds_used

    def as_it_stands(self) -> "Record":
        """Without a last run that only answered, so that its outcome is that of the change."""
        if self.outcome != "no_change":
            return self
        return self.model_copy(update={"run": self.run.model_copy(update={"kind": "dismiss"})})

    @property
    def standing(self) -> Literal["failing", "passed", "disputed", "unresolved"]:
        """What is known about head, however the last run ended."""
        if self.red:
            return "failing"
        if not self.reviewed or self.unbuilt or self.having("open"):
            return "unresolved"
        return "disputed" if self.having("rejected") else "passed"

    @property
    def ready(self) -> bool:
        """Whether head has earned a green status, and its pull request may leave draft."""
        return (
            self.standing == "passed"
            and self.checks.verify == "pass"
            and self.head_evidence is not None
            and self.checks.original_tests != "fail"
        )
