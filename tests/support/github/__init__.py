"""The demo's stand-in for GitHub, with all that only tests need: people who talk, rules that refuse, and faults."""

from .hub import Failure, GitHub

__all__ = ["Failure", "GitHub"]
