"""A finding is what has happened to it. Its state follows from those events."""

from typing import Literal

from .model import Model, Runtime
from .reproducers import Reproducer

Severity = Literal["critical", "high", "medium", "low"]
FindingState = Literal["open", "fixed", "rejected", "withdrawn", "dismissed"]
EventKind = Literal[
    "raised",  # by the reviewer
    "upheld",
    "dropped",
    "fixed",  # by the implementer
    "not_fixed",  # it said FIXED, and changed nothing
    "rejected",
    "ordered",  # by a person
    "dismissed",
    "lost",  # the fix is no longer in the change
]
DECISIONS = ("fixed", "not_fixed", "rejected")


class Event(Model):
    kind: EventKind
    round: int = 0  # how many reviews, and how many turns of the implementer, there had been
    turn: int = 0
    by: Runtime | None = None
    reason: str = ""
    commit: str = ""


class Finding(Model):
    id: str
    round: int
    by: Runtime
    severity: Severity
    path: str  # empty if it began as a proof that failed
    line: int | None
    title: str
    detail: str
    reproducer: Reproducer | None = None
    events: list[Event] = []

    @property
    def state(self) -> FindingState:
        state: FindingState = "open"
        ordered = False
        rejected = False
        for event in self.events:
            ordered = ordered or event.kind == "ordered"
            if event.kind in DECISIONS:
                rejected = event.kind == "rejected"
            match event.kind, state:
                case _, "dismissed":
                    pass
                case "dismissed", _:
                    state = "dismissed"
                case "fixed", _:
                    state = "fixed"
                case ("ordered", _) | ("upheld" | "lost", "fixed"):
                    state = "open"
                case _ if ordered:
                    pass  # no model lifts a person's order
                case "rejected", _:
                    state = "rejected"
                case "dropped", "open" | "rejected":
                    state = "withdrawn"
                case "upheld", "withdrawn":
                    state = "rejected" if rejected else "open"
        return state

    @property
    def ordered(self) -> bool:
        return self.last("ordered") is not None

    @property
    def decisions(self) -> list[Event]:
        return [event for event in self.events if event.kind in DECISIONS]

    @property
    def awaits_implementer(self) -> bool:
        """A rejection never feeds the loop, even that of an order. Only a new order sends it back."""
        last = self.last("ordered", *DECISIONS)
        return self.state == "open" and not (last and last.kind == "rejected")

    @property
    def called_fixed(self) -> bool:
        """By the implementer, or by a reviewer that closed it after somebody had changed the code."""
        if self.decisions:
            return self.decisions[-1].kind != "rejected"
        dropped = self.last("dropped")
        return dropped is not None and self.reproducer is not None and dropped.commit != self.reproducer.head

    def falsely_closed_on(self, commit: str) -> bool:
        still_fails = self.reproducer is not None and self.reproducer.still_fails_on(commit)
        return self.state in ("fixed", "withdrawn") and self.called_fixed and still_fails

    def last(self, *kinds: str) -> Event | None:
        return next((event for event in reversed(self.events) if event.kind in kinds), None)

    def proved_fixed_on(self, commit: str) -> bool:
        reproducer = self.reproducer
        if self.state != "fixed" or not reproducer:
            return False
        return reproducer.shows_defect and reproducer.passes_on(commit)
