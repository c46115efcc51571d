"""What a review, and the implementer's answer to one, do to the findings."""

from collections.abc import Collection, Sequence
from typing import Literal

from .change import Change, Round
from .findings import Finding, Severity
from .model import Model
from .reproducers import Proof, Reproducer

MOST_PROOFS = 5
MOST_REPRODUCERS_IN_A_REVIEW = 10
MOST_REPRODUCERS = 20  # that showed a defect, since each runs again on every later commit
SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")


class Defect(Model):
    severity: Severity
    path: str
    line: int | None = None
    title: str
    detail: str
    repro: str | None = None


class Claim(Model):
    claim: str
    command: str


class Decision(Model):
    id: str
    decision: Literal["FIXED", "REJECTED"]
    reason: str


def take_review(change: Change, defects: Sequence[Defect], upheld: Collection[str], claims: Sequence[Claim]) -> Round:
    upheld = set(upheld)
    new = []
    for defect in defects:
        # Repeating a rejected finding is upholding it; it must not reach the implementer under a new number.
        if twin := next((old for old in change.findings if _was_turned_down(old) and _same(old, defect)), None):
            upheld.add(twin.id)
        else:
            new.append(defect)
    round = Round(
        number=len(change.rounds) + 1,
        base=change.base,
        head=change.head,
        reviewer=change.reviewer,
        implementer=change.implementer,
        build=change.build and change.build.in_brief(),
        upheld=[finding.id for finding in change.findings if finding.id in upheld and finding.state != "dismissed"],
        proofs=[Proof(claim=each.claim, reproducer=_reproducer(change, each.command)) for each in claims[:MOST_PROOFS]],
    )
    for earlier in change.rounds:
        earlier.proofs = []  # they were about other code
    change.rounds.append(round)
    for finding in change.findings:
        if finding.id in round.upheld:
            finding.events.append(change.event("upheld", by=change.reviewer))
        elif finding.state in ("open", "rejected"):
            finding.events.append(change.event("dropped", by=change.reviewer))
    raised = [_raise(change, defect, _reproducer(change, defect.repro) if defect.repro else None) for defect in new]
    _hold_back_surplus_reproducers(change, raised)
    return round


def raise_failed_proofs(change: Change) -> None:
    """A proof that fails on head becomes a finding, once its control on base has been tried."""
    proofs = change.review.proofs if change.review else []
    for proof in list(proofs):
        reproducer = proof.reproducer
        if reproducer.base in reproducer.runs and reproducer.shows_defect:
            proofs.remove(proof)
            defect = Defect(severity="high", path="", title=proof.claim, detail="")
            twin = next((old for old in change.findings if _was_turned_down(old) and _same(old, defect)), None)
            if twin:
                twin.events.append(change.event("upheld", by=change.reviewer))
            else:
                _raise(change, defect, reproducer)


def take_decisions(change: Change, findings: Sequence[Finding], decisions: Sequence[Decision]) -> None:
    """After the turn has been added. FIXED counts only if the implementer itself has changed a file since."""
    by_id = {decision.id.strip().upper(): decision for decision in decisions}
    for finding in findings:
        if not (decision := by_id.get(finding.id)):
            continue
        opened = finding.last("raised", "upheld", "ordered", "lost")
        edited = any(turn.changed and turn.number > (opened.turn if opened else 0) for turn in change.turns)
        event = change.event("rejected", by=change.implementer, reason=decision.reason)
        if decision.decision == "FIXED":
            event.kind = "fixed" if edited else "not_fixed"
        finding.events.append(event)


def _raise(change: Change, defect: Defect, reproducer: Reproducer | None) -> Finding:
    finding = Finding(
        id=f"F{len(change.findings) + 1}",
        round=len(change.rounds),
        by=change.reviewer,
        reproducer=reproducer,
        events=[change.event("raised", by=change.reviewer)],
        **defect.model_dump(exclude={"repro"}),
    )
    change.findings.append(finding)
    return finding


def _reproducer(change: Change, command: str) -> Reproducer:
    return Reproducer(command=command, base=change.base, head=change.head)


def _hold_back_surplus_reproducers(change: Change, raised: list[Finding]) -> None:
    live = sum(1 for finding in change.findings if finding.reproducer and finding.reproducer.shows_defect)
    room = max(0, min(MOST_REPRODUCERS_IN_A_REVIEW, MOST_REPRODUCERS - live))
    gravest_first = sorted(raised, key=lambda finding: SEVERITIES.index(finding.severity))
    for reproducer in [finding.reproducer for finding in gravest_first if finding.reproducer][room:]:
        reproducer.record(change.head, None)


def _was_turned_down(finding: Finding) -> bool:
    return finding.state == "dismissed" or (bool(finding.decisions) and finding.decisions[-1].kind == "rejected")


def _same(finding: Finding, defect: Defect) -> bool:
    return finding.path == defect.path and finding.title.casefold().split() == defect.title.casefold().split()
