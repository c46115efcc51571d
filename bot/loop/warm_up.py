"""Loads what later steps need while the bot would only be waiting for the first agent."""

import threading
from functools import cache

from ..report.rendering import reports
from ..workspace.prices import load_prices
from .answers import Review
from .prompting import prompts

HEAD_START_SECONDS = 0.05  # lets the main thread start the CLI first


@cache
def warm_up() -> None:
    timer = threading.Timer(HEAD_START_SECONDS, _load)
    timer.daemon = True
    timer.start()


def _load() -> None:
    Review.shape()
    for name in ("review", "adjudicate", "summarise"):
        prompts().get_template(f"{name}.md.j2")
    load_prices()
    for name in ("parts", "summary", "headline", "warnings", "rounds", "full"):
        reports().get_template(f"{name}.md.j2")
