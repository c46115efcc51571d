"""Loads what later steps need while the bot would only be waiting for another program."""

import threading
from functools import cache

from ..report.rendering import reports
from ..workspace.prices import load_prices
from .answers import Review, Work
from .prompting import prompts

HEAD_START_SECONDS = 0.05  # lets the main thread start the CLI first


@cache
def during_preflight() -> None:
    threading.Thread(target=_load_first_turn, daemon=True).start()


@cache
def during_first_turn() -> None:
    timer = threading.Timer(HEAD_START_SECONDS, _load_the_rest)
    timer.daemon = True
    timer.start()


def _load_first_turn() -> None:
    Work.shape()
    reports().get_template("doing.md.j2")
    for name in ("parts", "briefing", "implement"):
        prompts().get_template(f"{name}.md.j2")


def _load_the_rest() -> None:
    Review.shape()
    for name in ("review", "adjudicate", "summarise"):
        prompts().get_template(f"{name}.md.j2")
    load_prices()
    for name in ("parts", "summary", "headline", "warnings", "rounds", "full"):
        reports().get_template(f"{name}.md.j2")
