"""Turns a record into Markdown. The words are in `templates/`."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ..core.builds import DIRECT_CONNECTION
from ..record import Record
from .rendering import reports
from .text import MARKER

LONGEST_BODY = 65_000  # GitHub refuses more than 65,536 characters
UNLIMITED = 1e6


@dataclass
class Place:
    """Where a report is read, and what is known there beside the record. Without `job_url`, it is a terminal."""

    folder: str = ""
    at_prompt: bool = False  # the reader is in the chat already
    job_url: str = ""
    pull_url: str = ""
    own_pull: bool = False
    compare_url: str = ""  # set if no pull request could be opened
    ci_waits: bool = False  # the job's own token starts no workflow by itself
    target: str = ""
    base_moved: bool = False
    conflicts: bool = False
    newer_commits: bool = False
    refused: list[str] = field(default_factory=list)  # best-effort calls that GitHub refused
    links: dict[str, str] = field(default_factory=dict)  # a finding's id, a round's number or "summary" -> address


def render(name: str, place: Place, /, *, room: float = 1, longest: float = LONGEST_BODY, **values: Any) -> str:
    """Halves the room for outside text until the whole fits, so that the bot's own words are never cut."""
    template = reports().get_template(f"{name}.md.j2")
    while True:
        body = template.render(values, place=place, room=room, DIRECT=DIRECT_CONNECTION).strip()
        if len(body) <= longest or room < 1e-3:
            return body
        room /= 2


def full_report(record: Record, place: Place, diff: str) -> str:
    return render("full", place, record=record, diff=diff, room=UNLIMITED, longest=float("inf")) + "\n"


def result_json(record: Record) -> str:
    headline = {"outcome": record.outcome, "checks": record.checks.model_dump(), "cost_usd": record.run.usage.cost_usd}
    return json.dumps(headline | record.model_dump(mode="json"), indent=2, ensure_ascii=False) + "\n"


def marked(key: str, body: str) -> str:
    return f"{MARKER} {key} -->\n{body}"


def key_of(body: str) -> str | None:
    """Only a body's first line can be its marker."""
    found = re.match(rf"{MARKER} (.+) -->", body)
    return found[1] if found else None
