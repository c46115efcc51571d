"""Seeded conversations, with faults, kills and people's pushes. What must hold is checked after every message."""

import random
import re

import pytest

from ccx_loop.chat.commands import Command, parse
from ccx_loop.core.doubts import standing_doubts
from ccx_loop.core.due import due
from ccx_loop.core.run import Run
from ccx_loop.core.verdict import Answered, Empty, Green, Unverified
from ccx_loop.errors import Fault, Stopped
from support.script import PASS, defect, done, issues, proves
from support.simulation import Edit, Killed, Simulation, suite

HEADINGS = {
    "passed": "✅ Passed|⚠️ Passed review",
    "unproved": "🔍 Unproved",
    "disputed": "⚖️ Disputed",
    "unresolved": "🟡 Unresolved",
    "failing": "❌ Failing",
    "waiting": "❓ Waiting|⏸️ Waiting",
    "no_change": "💬 No change",
    "stopped": "⏹️ Stopped",
    "error": "💥 Error",
}
WORDS = ["fix", "dismiss", "accept", "continue", "review", "update", "status", "new", "some words", "other words"]
MESSAGES = 25


class Walk(Simulation):
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        super().__init__(folder, max_rounds=self.random.choice([1, 2, 3]), approval=seed % 5 == 4)
        self.settings["summary_model"] = self.random.choice(["none", "sonnet"])
        self.paid = set()
        self.answers = 0
        self.before_step = self.maybe_kill

    def chance(self, share):
        return self.random.random() < share

    def maybe_kill(self, step):
        if self.chance(0.02):
            raise Killed

    def some_files(self):
        some = [word for word in ("fix", "new", f"n{len(self.asked)}") if self.chance(0.6)]
        words = [word for word in ("old", "stable") if self.chance(0.93)] + some + ["broken"] * self.chance(0.05)
        files = {"code.txt": "".join(f"{word}\n" for word in words)}
        extras = [
            {"test_new.py": suite("new", skip=["new"] * self.chance(0.3))},
            {"test_old.py": suite("stable")},
            {".github/workflows/ci.yml": f"on: push # {len(self.asked)}\n"},
        ]
        return files | (self.random.choice(extras) if self.chance(0.25) else {})

    def script(self, task):
        failure = None
        if self.chance(0.08):
            failure = self.random.choice([Stopped("cost", "The cap."), Fault("It broke.", "Mend it.")])
        resolves_conflict = "these files conflict" in self.asked[-1][1]  # leaving markers fails that turn
        if not failure and not resolves_conflict:
            self.pay_once(task)
        if task.role == "summariser":
            return failure or "A summary."
        known = [finding.id for finding in self.change.findings]
        if task.role == "reviewer":
            new = [defect(f"defect {len(known)}", repro=self.random.choice([None, "has fix", "cannot load"]))]
            upheld = [name for name in known[-3:] if self.chance(0.2)]
            if self.chance(0.35) or upheld:
                return failure or issues(*new * (not upheld), upheld=upheld)
            return failure or self.random.choice([PASS, proves(new="has new")])
        decisions = {name: self.random.choice(["FIXED", "FIXED", "REJECTED"]) for name in known if self.chance(0.9)}
        question = "Which?" if self.chance(0.07) else None
        answer = done(question=question, not_done=["a part"] * self.chance(0.07), **decisions)
        return Edit(self.some_files() if self.chance(0.65) else {}, answer, failure=failure)

    def pay_once(self, task):
        """A call is the same if its role, its code and whatever a person last asked for are."""
        change = self.change
        occasion = {
            "implementer": (self.state.run.number, self.answers, len(change.rounds), self.asked[-1][1]),
            "reviewer": self.state.run.checks_afresh and self.state.run.number,
            "summariser": change.commands.verify,
        }[task.role]
        call = (task.role, change.base, task.commit, occasion, len(change.known.builds) * (task.role == "implementer"))
        assert call not in self.paid, "a model call was paid for twice"
        self.paid.add(call)

    def step(self, command):
        self.answers += command.verb == "message"
        try:
            return self.send(command)
        except Killed:
            return "killed"

    def people_push(self):
        if self.branch and self.chance(0.1):
            self.push(self.random.choice([{"by_hand.txt": str(len(self.asked))}, self.some_files()]))
        if self.chance(0.08):
            self.push_to_main(self.random.choice([{"main.txt": str(len(self.asked))}, {"code.txt": "old stable\n"}]))
        if self.chance(0.03):
            self.settings["verify_cmd"] = self.random.choice(["pytest", "pytest -x", None])

    def check_agreement(self, outcome):
        change, run, lasting = self.change, self.state.run, self.lasting
        if not isinstance(self.verdict, Answered):
            assert re.match(f"### ({HEADINGS[outcome]})", self.posts[-1])
            assert self.green == (outcome == "passed" and bool(change.commands.verify))
            next_step = self.posts[-1].split("\n")[2]
            assert outcome == "passed" or f"`{lasting.moved_on_by}" in next_step
        assert self.green == isinstance(lasting, Green)
        if isinstance(lasting, Green):
            another = Run(number=run.number + 1, trigger="", summarises=False, earlier_rounds=len(change.rounds))
            assert (due(change, another), standing_doubts(change, run)) == (None, [])
            assert (change.head, change.task, change.question) == (self.branch, None, None)
            assert (change.review.base, change.review.head) == (self.tips()[0], self.branch)
            assert change.having("open", "rejected") == []
            assert all(finding.state in ("fixed", "dismissed") for finding in change.findings if finding.ordered)
            assert change.known.checks is not None
            assert change.build.passed or any(d.accepted for d in change.doubts if d.kind == "old_failures")

    def follow_advice(self):
        """The command that the result names is never declined, and always does something."""
        lasting = self.lasting
        if isinstance(lasting, Green | Unverified):
            return None
        before = (len(self.asked), len(self.built), type(lasting), self.doubts, self.findings)
        (command,) = parse("/ccx go on" if lasting.moved_on_by == "/ccx" else lasting.moved_on_by)
        outcome = self.step(command)
        assert outcome is not None, self.posts[-1]
        if outcome != "killed" and not isinstance(lasting, Empty):
            assert before != (len(self.asked), len(self.built), type(self.lasting), self.doubts, self.findings)
        return outcome


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 25))])
def test_outcome_headline_and_status_agree_and_nothing_is_stuck_or_paid_for_twice(tmp_path, seed):
    walk = Walk(tmp_path, seed)
    outcome = None
    for _ in range(MESSAGES):
        if outcome not in (None, "killed") and walk.chance(0.5):
            outcome = walk.follow_advice()
        else:
            walk.people_push()
            starts = walk.chance(0.1) or not walk.stored
            outcome = walk.step(Command("start") if starts else parse(f"/ccx {walk.random.choice(WORDS)}")[0])
        if outcome not in (None, "killed"):
            walk.check_agreement(outcome)
