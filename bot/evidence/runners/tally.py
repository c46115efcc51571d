"""What one runner reported, before ids are made fit to store."""

from collections import Counter
from dataclasses import dataclass, field

from ...core.results import Result

Case = tuple[str, Result]


@dataclass
class Tally:
    cases: list[Case] = field(default_factory=list)
    unnamed: Counter[Result] = field(default_factory=Counter)
    retried: list[str] = field(default_factory=list)

    @property
    def counts(self) -> Counter[Result]:
        return Counter(_kind(result) for _, result in self.cases) + self.unnamed


def counted(cases: list[Case], *, passed: int, failed: int, skipped: int) -> Tally:
    """The runner's own counts have the last word. If there are more names, a test printed some, and none is kept."""
    stated: Counter[Result] = Counter({"passed": passed, "failed": failed, "skipped": skipped})
    seen = Tally(cases).counts
    kept = Tally([case for case in cases if seen[_kind(case[1])] <= stated[_kind(case[1])]])
    return Tally(kept.cases, stated - kept.counts)


def total(tallies: list[Tally]) -> Tally | None:
    if not tallies:
        return None
    unnamed: Counter[Result] = sum((tally.unnamed for tally in tallies), Counter())
    retried = [test for tally in tallies for test in tally.retried]
    return Tally([case for tally in tallies for case in tally.cases], unnamed, retried)


def _kind(result: Result) -> Result:
    return "failed" if result == "unloaded" else result
