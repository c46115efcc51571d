"""Where agents and builds run. The loop sees only this protocol."""

from contextlib import AbstractContextManager
from typing import Protocol

from ..record import Build, Notes, Role, Runtime
from .git import Git
from .seat import Seat


class Workspace(Protocol):
    """Each method makes ready whatever it needs, so a resumed run may start at any of them."""

    git: Git
    isolated: bool

    def check_program(self, path: str) -> None:
        """Raises `Fault` if the agents could not start this CLI here."""

    def begin(self, notes: Notes, learned_hosts: list[str]) -> None:
        """Starts a run: where to note what the reader should know, and the hosts that an earlier baseline reached."""

    def baseline(self, base: str) -> Build:
        """Builds base, the repository's own trusted code."""

    def seat(self, role: Role, runtime: Runtime, commit: str, budget_usd: float) -> AbstractContextManager[Seat]:
        """One agent's step on `commit`. Raises `Stopped` on leaving if the budget cut the step short."""

    def snapshot(self) -> str:
        """The git tree of what the implementer has left, after its seat has closed."""

    def verify(self, commit: str) -> Build:
        """Builds `commit`. In place, that is always head."""

    def reproduce(self, commit: str, command: str) -> Build | None:
        """Runs a finding's reproducer, leaving no trace. None where there is no sandbox to run it in."""
