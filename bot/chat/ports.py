"""What a conversation needs from its surroundings: a GitHub thread or a terminal."""

from typing import Protocol

from ..core.change import Change
from ..core.due import Step
from ..core.run import Run
from ..core.state import State
from ..report import Reader


class Store(Protocol):
    state: State

    def save(self) -> None:
        """Raises `Stopped` if another job has taken the state over."""

    def begin_save(self) -> None:
        """For what was paid for. The next step need not wait for it, and a failure is left for `save` to meet."""

    def save_when_convenient(self) -> None:
        """For what only took time, and would cost nothing to learn again."""


class Watch(Protocol):
    def check(self, *, afresh: bool) -> None:
        """Raises `Stopped` if the pull request was merged, closed or retargeted. Looking afresh costs a call."""

    def head(self) -> str | None:
        """The pull request's, if the last look succeeded."""


class Publisher(Protocol):
    def reader(self) -> Reader: ...

    def log(self, line: str) -> None: ...

    def progress(self, change: Change, run: Run, step: Step) -> None:
        """A step is about to begin. Never holds up the agents."""

    def interrupted(self, change: Change, run: Run) -> None:
        """The run has just ended early, and its work is still to be saved."""

    def finish(self, change: Change, run: Run) -> None:
        """Reports the end of a run. Saying the same twice says it once."""

    def reply(self, message_id: str, body: str) -> None: ...
