"""Renders the prompts in `prompts/`."""

from functools import cache
from typing import Any

from jinja2 import Environment

from ..report.rendering import environment
from ..report.text import fenced, shorten
from ..workspace.git import Git

GUIDANCE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
LONGEST_GUIDANCE = 60_000


def prompt(name: str, **values: Any) -> str:
    return prompts().get_template(f"{name}.md.j2").render(values).strip() + "\n"


def guidance_in(git: Git, base: str) -> dict[str, str]:
    """The repository's advice to agents, from base: the change under review cannot rewrite it."""
    found: dict[str, str] = {}
    for name in GUIDANCE_FILES:
        text = (git.file(base, name) or b"").decode("utf-8-sig", errors="replace").strip()
        if len(text) > LONGEST_GUIDANCE:
            text = f"{text[:LONGEST_GUIDANCE]}\n[{len(text) - LONGEST_GUIDANCE:,} characters left out; read the file]"
        if text and text not in found.values():  # one is often a link to the other
            found[name] = text
    return found


@cache
def prompts() -> Environment:
    engine = environment(__package__, "prompts")
    engine.filters |= {"fenced": fenced, "shorten": shorten}
    return engine
