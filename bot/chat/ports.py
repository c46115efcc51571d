"""What a conversation needs from its surroundings: a GitHub thread or a terminal."""

from typing import Protocol

from ..record import Record, Request
from ..report import Place
from .state import State


class Store(Protocol):
    state: State

    def save(self) -> None:
        """Raises `Stopped` if another job has taken the state over."""


class Subject(Protocol):
    """The change that the conversation is about."""

    def request(self) -> Request | None:
        """The request as it stands now, if there is one besides the messages."""

    def tips(self) -> tuple[str, str]:
        """Base and head as they stand now."""

    def has_moved(self, record: Record) -> bool:
        """Whether a person has changed it since the record's head."""

    def deliver(self, record: Record) -> None:
        """Puts head where people will look for it."""


class Publisher(Protocol):
    place: Place

    def log(self, line: str) -> None: ...

    def progress(self, record: Record) -> None:
        """A step is about to begin, or the run has just ended early. Never holds up the agents."""

    def finish(self, record: Record) -> None:
        """Reports the end of a run. Saying the same twice says it once."""

    def reply(self, message_id: str, body: str) -> None: ...
