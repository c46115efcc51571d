"""What happened and what to do next, which is all that an email preview shows; and the same for the commit status."""

import re

from ..core.change import Change
from ..core.verdict import Answered, Verdict
from . import Part


def headline(change: Change, verdict: Verdict) -> Part:
    return Part(f"headlines.{_name(verdict)}", change=change, verdict=verdict)


def status_description(verdict: Verdict) -> Part:
    return Part("statuses.description", name=_name(verdict.standing if isinstance(verdict, Answered) else verdict))


def _name(verdict: Verdict) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", type(verdict).__name__).lower()
