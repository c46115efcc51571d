"""What a conversation remembers between messages: `state.json`."""

import json
from typing import Literal

from ..core.model import Model, Runtime
from ..errors import Fault
from ..record import Record

VERSION = 1


class Lease(Model):
    job: str
    expires: float  # seconds since the epoch


class State(Model):
    version: int = VERSION
    mode: Literal["direct", "assistant"] = "direct"
    runtime: Runtime | None = None  # chosen in the conversation; beats IMPLEMENTER
    record: Record | None = None
    handled: list[str] = []
    failed: str | None = None  # the last message, if it ended in an error: re-running its job tries it again
    settings: dict[str, str] = {}  # in a terminal: those that the change began with
    assistant_talk: list[str] = []
    assistant_asked: bool = False
    branch: str | None = None
    past_branches: list[str] = []
    lease: Lease | None = None


def read_state(data: bytes, where: str) -> State:
    try:
        version = json.loads(data)["version"]
        if version > VERSION:
            raise Fault(f"{where} has the newer format version {version}, and was left untouched.", "Upgrade ccx-loop.")
        return State.model_validate_json(data)
    except (ValueError, KeyError, TypeError):
        raise Fault(f"{where} is damaged, and was left untouched.", "Delete it to start afresh.") from None
