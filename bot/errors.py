"""The ways in which a run ends early. Each message is one line: the cause, then the remedy."""

from typing import Literal

StopCause = Literal["cost", "time", "usage_limit", "cancelled", "command", "superseded", "branch_moved"]


class Fault(Exception):
    """Something broke; the run ends `error`."""


class Mistake(Fault):
    """The command line, the settings or the state of the user's tree is wrong; exit 2."""


class Stopped(Exception):
    """Nothing broke, but the run may not go on; it ends `stopped`."""

    def __init__(self, cause: StopCause, message: str) -> None:
        super().__init__(message)
        self.cause: StopCause = cause


class Halt:
    """Carries a request to stop from a signal handler or a watching thread to the step that is running."""

    def __init__(self) -> None:
        self.reason: Stopped | None = None

    def request(self, reason: Stopped) -> None:
        # Being cancelled or superseded ends the whole job, so it outranks a stop that ends one run.
        if self.reason is None or self.reason.cause == "command":
            self.reason = reason

    def check(self) -> None:
        if self.reason:
            raise self.reason

    def clear(self) -> None:
        self.reason = None
