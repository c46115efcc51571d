"""Whether a file enters the change and, if not, whether that speaks against the change. Pure."""

from dataclasses import dataclass
from typing import Literal

from ...core.files import LeftOut
from ..git import printable
from .kinds import is_generated_source, is_test_output

FileKind = Literal["ignored", "cache", "built", "was_ignored", "unknown"]
Ruling = Literal["deliver", "pass_over"] | LeftOut


@dataclass(frozen=True)
class Claim:
    """What speaks for a file, from this turn and from earlier ones that left it out."""

    touched: bool = False  # it changed while the implementer worked
    written: bool = False  # with an editing tool
    staged: bool = False
    named: bool = False  # in the request or the answer
    since: int = 0  # when the first of those turns began

    def adding(self, earlier: "Claim | None") -> "Claim":
        if not earlier:
            return self
        return Claim(
            touched=self.touched or earlier.touched,
            written=self.written or earlier.written,
            staged=self.staged or earlier.staged,
            named=self.named or earlier.named,
            since=earlier.since,
        )


def rule_on_tracked(path: str, claim: Claim, *, as_setup_leaves_it: bool) -> Ruling:
    """For a tracked file that differs from the commit. In place, it may have differed before the turn."""
    if _is_chosen(path, claim) or (claim.touched and (claim.named or not as_setup_leaves_it)):
        return "deliver"
    if claim.touched or claim.named:
        return LeftOut(path=printable(path), why="built", doubtful=claim.named)
    return "pass_over"


def rule_on_untracked(path: str, claim: Claim, kind: FileKind, *, beside_tracked: bool) -> Ruling:
    """`beside_tracked` is for an ignored file that no build writes, and that has tracked neighbours like it."""
    shown = printable(path)
    if kind == "ignored":
        meant = claim.written or claim.staged or claim.named
        if meant or claim.touched:
            return LeftOut(path=shown, why="ignored", doubtful=meant or beside_tracked)
        return "pass_over"
    if _is_chosen(path, claim) and not path.endswith("/"):
        return "deliver"
    if kind == "cache":
        meant = claim.named or (claim.staged and claim.touched and "node_modules/" in path)
        if meant or (claim.touched and is_generated_source(path)):
            return LeftOut(path=shown, why="cache", doubtful=meant)
        return "pass_over"
    if kind != "built" and claim.touched and (claim.staged or not is_test_output(path)):
        return "deliver"
    doubtful = claim.named or (claim.staged and not is_test_output(path) and not path.endswith(".log"))
    if kind == "was_ignored":
        return LeftOut(path=shown, why="ignored", doubtful=doubtful)
    if doubtful or claim.touched:
        return LeftOut(path=shown, why="built", doubtful=doubtful)
    return "pass_over"


def _is_chosen(path: str, claim: Claim) -> bool:
    """Staging alone is not enough, since `git add -A` takes all that lies about."""
    return claim.written or (claim.staged and (claim.named or is_generated_source(path)))
