"""One start of a CLI, which prints JSON events. Each runtime fits this protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..core.calls import Usage
from ..core.model import Runtime
from ..errors import Fault
from ..settings import Credential, Settings
from ..workspace import AgentEnvironment
from ..workspace.process import Exit, Shell
from . import Assignment, Json

LOGINS: dict[Runtime, str] = {"claude": "claude auth login", "codex": "codex login"}


@dataclass(frozen=True)
class Access:
    """How a CLI reaches its model."""

    base_url: str | None  # None: the CLI's own
    credential: Credential | None  # None: the CLI's own login
    metered: Callable[[], Usage] | None = None  # what a gateway counted, which beats what the CLI reports


class Invocation(Protocol):
    session_id: str | None
    denials: list[str]
    written: list[str]
    sessions: Path  # where the CLI keeps its session files

    def __init__(
        self, program: str, settings: Settings, environment: AgentEnvironment, access: Access, task: Assignment
    ) -> None: ...

    @staticmethod
    def own_login(program: str, shell: Shell) -> str | None:
        """Describes the login that pays when there is no key, if there is one."""

    @staticmethod
    def check_sandbox(program: str, shell: Shell) -> None:
        """Raises `Fault` if the CLI's own sandbox, which in-place runs rely on, does not start."""

    def command(self) -> tuple[list[str], dict[str, str]]:
        """The arguments and the extra environment. The prompt goes to standard input."""

    def hear(self, event: Json) -> str | None:
        """Takes one event, and says what the agent is doing if that is news."""

    def usage(self) -> Usage:
        """The session's running total, as the CLI reports it."""

    def answer(self, ended: Exit) -> str:
        """The final answer, unchecked. Raises `Fault`, `Stopped` or `SessionLost` if the turn failed."""


def refused(runtime: Runtime, credential: Credential | None) -> Fault:
    provider = "Anthropic" if runtime == "claude" else "OpenAI"
    if credential:
        return Fault(f"{provider} refused {credential.name}.", "Renew that secret.")
    return Fault(f"{provider} refused your login.", f"Run `{LOGINS[runtime]}`.")


def last_words(ended: Exit) -> str:
    """What a CLI printed besides its events, which is where it explains a crash."""
    plain = [line for line in ended.excerpt.splitlines() if not line.startswith("{")]
    return f"exit {ended.code}. {' '.join(plain[-5:])[-500:]}".strip()
