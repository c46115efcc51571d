"""The reviewer's one way to run anything. The bot starts each command, so none is a child of the reviewer's CLI.

A command runs the change's code, which could otherwise take the CLI's ticket, or write to its session and its output.
"""

import contextlib
import functools
import json
import secrets
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import Problem
from ..report.text import shorten
from ..workspace import CommandShell
from ..workspace.loopback import Handler, serving
from ..workspace.plain_text import plain
from ..workspace.process import Processes
from .file_tools import reply_to
from .invocation import Setup
from .timing import duration

LONGEST_OUTPUT = 25_000
LARGEST_REQUEST = 1 << 20
DESCRIPTION = (
    "Runs a bash command on the change, with its dependencies installed, and gives its exit code and output. "
    "It starts in the project's folder: use relative paths. Write scratch files to $TMPDIR."
)


@contextlib.contextmanager
def command_tool(setup: Setup, where: CommandShell, processes: Processes, log: Path) -> Iterator[list[str]]:
    """Yields the command that starts its MCP server."""
    tool = CommandTool(where, Processes(processes.stop_switch, processes.secrets), log, setup.command_seconds)
    with serving(functools.partial(_Handler, tool)) as port, contextlib.closing(tool):
        yield setup.script("relay.py", setup.write("relay.json", json.dumps([port, tool.key]).encode()))


class CommandTool:
    described = {"run_command": (DESCRIPTION, {"command": "string"})}
    only_reads = False

    def __init__(self, where: CommandShell, processes: Processes, log: Path, seconds: float) -> None:
        self.key = secrets.token_hex(16)
        self._where = where
        self._processes = processes
        self._log = log
        self._seconds = seconds
        self._closed = False
        self._running = threading.Lock()

    def close(self) -> None:
        """Returns once no command is running."""
        self._closed = True
        with self._running:
            pass

    def run_command(self, command: str) -> list[str]:
        with self._running:
            if self._closed:
                raise RuntimeError("The review is over.")
            start = self._log.stat().st_size if self._log.exists() else 0
            argv = [*self._where.prefix, "bash", "--noprofile", "--norc", "-c", command]
            try:
                ended = self._processes.run(
                    argv, self._where.shell, log=self._log, timeout=self._seconds, until=lambda: self._closed
                )
            except Problem as problem:
                raise RuntimeError(problem.cause) from problem
            with self._log.open("rb") as log:
                log.seek(start)
                printed = plain(log.read().decode(errors="replace"))
        result = f"Ended after {duration(self._seconds)}." if ended.timed_out else f"Exit {ended.code}."
        return [result, *shorten(self._processes.secrets.scrub_text(printed), LONGEST_OUTPUT).splitlines()]


class _Handler(Handler):
    def __init__(self, tool: CommandTool, *args: Any) -> None:
        self._tool = tool
        super().__init__(*args)

    def do_POST(self) -> None:
        if self.headers.get("Authorization") != self._tool.key or (self.body_length or 0) > LARGEST_REQUEST:
            return self.refuse(403, "Only the reviewer may run commands here.")
        request = json.loads(self.rfile.read(self.body_length or 0))
        return self.refuse(200, json.dumps(reply_to(request, self._tool)), "application/json")
