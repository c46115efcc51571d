"""Where a request comes from in a terminal: a file, the command line, or a branch's commit messages."""

import os
from pathlib import Path

from ..core.change import Request
from ..errors import Fault, Mistake
from ..loop.request import LARGEST_REQUEST, request_from, request_text
from ..report.text import shorten
from ..workspace.git import Git

COMMITS = "the branch's commit messages"
MOST_COMMITS = 50
LONGEST_MESSAGES = 20_000
UNDESCRIBED = "Uncommitted work, which comes with no description. Its purpose has to be read from the diff."


def find_request_file() -> Path | None:
    """REQUEST.md in the current folder, however it is capitalised."""
    return min((path for path in Path().iterdir() if path.name.lower() == "request.md"), default=None)


def request_in_file(path: Path) -> Request:
    try:
        with path.open("rb") as file:
            return _request(file.read(LARGEST_REQUEST + 1), str(path))
    except OSError as error:
        remedy = 'Write your request there, name its file, or give it with -m "...".'
        raise Mistake(f"Cannot read {path}: {error.strerror}.", remedy) from None


def request_in_words(words: str) -> Request:
    return _request(os.fsencode(words), "the -m option")


def request_in_commits(git: Git, base: str) -> Request:
    options = ("--reverse", "--no-merges", f"--max-count={MOST_COMMITS}", "--no-commit-header", "--format=%B")
    messages = git.run("rev-list", *options, f"{base}..HEAD", "--").decode(errors="replace").strip()
    return request_from(shorten(messages, LONGEST_MESSAGES) or UNDESCRIBED, COMMITS)


def _request(data: bytes, source: str) -> Request:
    try:
        return request_from(request_text(data, source), source)
    except Fault as fault:
        raise Mistake(fault.cause, fault.remedy) from None
