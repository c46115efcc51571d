"""What a conversation remembers between messages: `state.json`."""

import json
from typing import Literal

from ..errors import Fault
from .change import Change
from .migration import from_version_1
from .model import Model, Runtime
from .run import Run

VERSION = 2


class Lease(Model):
    job: str
    expires: float  # seconds since the epoch


class Parked(Model):
    """A commit that is not on the branch yet. Its objects are stored beside the state."""

    commit: str
    on: str  # the commit that it was to follow


class Checkout(Model):
    """Where HEAD was when a change in a working tree was last worked on. Its base may be another commit."""

    commit: str
    branch: str
    compared_with: list[str] = []  # for a review: base is where HEAD forks from these


class State(Model):
    version: int = VERSION
    mode: Literal["direct", "assistant"] = "direct"
    runtime: Runtime | None = None  # chosen in the conversation; beats IMPLEMENTER
    change: Change | None = None
    run: Run | None = None  # the last one
    handled: dict[str, str] = {}  # each message's id, and its outcome
    settings: dict[str, str] = {}  # in a terminal: those that the change began with
    checkout: Checkout | None = None
    assistant_talk: list[str] = []
    assistant_asked: bool = False
    branch: str | None = None
    past_branches: list[str] = []
    last_pushed: str | None = None  # by the bot
    repaired: list[str] = []  # commits whose red CI the bot took on unasked, since a person last acted
    parked: Parked | None = None
    lease: Lease | None = None


def read_state(data: bytes, where: str) -> State:
    try:
        stored = json.loads(data)
        version = stored["version"]
        if version > VERSION:
            raise Fault(f"{where} has the newer format version {version}, and was left untouched.", "Upgrade ccx-loop.")
        return State.model_validate(from_version_1(stored) if version == 1 else stored)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Fault(f"{where} is damaged, and was left untouched.", "Delete it to start afresh.") from error
