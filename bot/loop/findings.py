"""How findings are numbered, upheld, withdrawn and decided. No model or build is run here."""

from ..record import Decision, Finding, Record, Round
from .answers import Defect, Review, Ruling, Unreadable


def check_ids(record: Record, review: Review) -> None:
    known = {finding.id for finding in record.findings}
    if unknown := [name for name in review.upheld if name not in known]:
        raise Unreadable(f"it upheld {', '.join(unknown)}, which is not an earlier finding")


def take_review(record: Record, review: Review, unshown: list[str]) -> None:
    number, upheld, new = len(record.rounds) + 1, set(review.upheld), []
    for defect in review.findings:
        # Repeating a rejected finding is upholding it; it must not reach the implementer under a new number.
        if twin := next((old for old in record.having("rejected", "dismissed") if _same(old, defect)), None):
            upheld.add(twin.id)
        else:
            new.append(defect)
    standing = [finding for finding in record.findings if finding.id in upheld and finding.state != "dismissed"]
    for finding in record.having("open", "rejected"):
        if finding.id not in upheld:
            finding.state = "withdrawn"
    for finding in standing:
        if finding.state == "fixed":
            finding.state = "open"
        elif finding.state == "withdrawn":
            finding.state = "rejected" if finding.rejection and not finding.ordered else "open"
    for defect in new:
        name = f"F{len(record.findings) + 1}"
        record.findings.append(Finding(id=name, round=number, by=record.reviewer, **defect.model_dump()))
    record.rounds.append(
        Round(
            number=number,
            commit=record.head,
            reviewer=record.reviewer,
            implementer=record.implementer,
            build=record.build,
            verdict=review.verdict,
            upheld=[finding.id for finding in standing],
            unshown=unshown,
        )
    )


def to_judge(record: Record) -> list[Finding]:
    """The open findings or, right after `/ccx fix`, those that the person chose."""
    chosen = [finding for finding in record.having("open") if finding.ordered]
    return chosen if chosen and record.run.kind == "fix" and record.rounds_used == 0 else record.having("open")


def take_rulings(record: Record, findings: list[Finding], rulings: list[Ruling]) -> None:
    judged = record.rounds[-1].commit if record.rounds_used else record.run.start
    by_id = {ruling.id.strip().upper(): ruling for ruling in rulings}
    turn = 1 + max((decision.turn for finding in record.findings for decision in finding.decisions), default=0)
    for finding in findings:
        if not (ruling := by_id.get(finding.id)):
            continue
        decision = Decision(
            round=len(record.rounds),
            turn=turn,
            by=record.implementer,
            verdict="rejected",
            reason=ruling.reason,
            commit=record.head,
        )
        if ruling.decision == "FIXED":
            decision.verdict = "not_fixed" if record.head in (judged, record.run.adopted) else "fixed"
        finding.decisions.append(decision)
        if decision.verdict == "fixed":
            finding.state = "fixed"
        elif decision.verdict == "rejected" and not finding.ordered:
            finding.state = "rejected"


def _same(finding: Finding, defect: Defect) -> bool:
    return finding.path == defect.path and finding.title.casefold().split() == defect.title.casefold().split()
