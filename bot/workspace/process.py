"""The one runner for agents and builds: a deadline, bounded output, and nothing left running."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..errors import StopSwitch
from .secrets import Secrets

LOG_HEAD_BYTES = 8 << 20
LOG_TAIL_BYTES = 1 << 20
LONGEST_LINE = 8 << 20
EXCERPT_HEAD_BYTES = 2_000
EXCERPT_TAIL_BYTES = 6_000
GRACE_SECONDS = 1.0
TAG = "CCX_LOOP_PROCESS"


@dataclass(frozen=True)
class Shell:
    """Where, as whom and with exactly which environment a command runs."""

    cwd: Path
    env: Mapping[str, str]
    uid: int | None = None  # its gid is the same number

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    def popen(
        self, argv: Sequence[str], *, stdin: IO[bytes] | int, stderr: int, env: Mapping[str, str] | None = None
    ) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            argv,
            cwd=self.cwd,
            env={**self.env, **(env or {})},
            user=self.uid,
            group=self.uid,
            extra_groups=None if self.uid is None else [],
            start_new_session=True,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )

    def output(self, argv: Sequence[str]) -> tuple[int, str]:
        """For a quick question to a program that we trust."""
        with self.popen(argv, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) as child:
            said = child.communicate()[0].decode(errors="replace")
        return child.returncode, said


@dataclass(frozen=True)
class Exit:
    code: int
    timed_out: bool
    seconds: float
    excerpt: str


class Processes:
    def __init__(self, stop_switch: StopSwitch, secrets: Secrets) -> None:
        self.stop_switch = stop_switch
        self.secrets = secrets

    def run(
        self,
        argv: Sequence[str],
        shell: Shell,
        *,
        log: Path,
        timeout: float,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        on_line: Callable[[bytes], None] | None = None,
    ) -> Exit:
        """Runs to the end or the deadline, with both streams merged. Raises `Stopped` if the run is halted."""
        self.stop_switch.check()
        tag, began = uuid.uuid4().hex, time.monotonic()
        with tempfile.TemporaryFile() as source, log.open("ab", buffering=0) as sink:
            source.write(self.secrets.scrub_text(stdin).encode())
            source.seek(0)
            output = _Output(sink, self.secrets, on_line)
            with shell.popen(argv, stdin=source, stderr=subprocess.STDOUT, env={**(env or {}), TAG: tag}) as child:
                try:
                    _pump(child, output, lambda: bool(self.stop_switch.reason) or time.monotonic() > began + timeout)
                    if interrupted := child.poll() is None:
                        # On SIGINT both CLIs end their tools, and Claude still reports its cost.
                        _signal(-child.pid, signal.SIGINT)
                        patience = time.monotonic() + GRACE_SECONDS
                        _pump(child, output, lambda: time.monotonic() > patience)
                finally:
                    _signal(-child.pid, signal.SIGKILL)
                    for pid in _tagged(tag):
                        _signal(pid, signal.SIGKILL)
            excerpt = output.close()
        if interrupted:
            self.stop_switch.check()
        code = child.returncode if child.returncode >= 0 else 128 - child.returncode
        return Exit(code, interrupted, time.monotonic() - began, excerpt)


class _Output:
    """Scrubs whole lines, and keeps the start and the end of a stream of any length."""

    def __init__(self, sink: IO[bytes], secrets: Secrets, on_line: Callable[[bytes], None] | None) -> None:
        self._sink, self._secrets, self._on_line = sink, secrets, on_line
        self._partial, self._head, self._tail = bytearray(), bytearray(), bytearray()
        self._size = 0

    def feed(self, chunk: bytes) -> None:
        self._partial += chunk
        if b"\n" in chunk:
            self._take(self._partial.rindex(b"\n") + 1)
        elif len(self._partial) > LONGEST_LINE:
            self._take(len(self._partial))

    def _take(self, count: int) -> None:
        lines = self._secrets.scrub(bytes(self._partial[:count]))
        del self._partial[:count]
        if self._on_line:
            for line in lines.splitlines():
                self._on_line(line)
        self._sink.write(lines[: max(0, LOG_HEAD_BYTES - self._size)])
        self._head += lines[: EXCERPT_HEAD_BYTES - len(self._head)]
        self._tail += lines[-LOG_TAIL_BYTES:]
        del self._tail[:-LOG_TAIL_BYTES]
        self._size += len(lines)

    def close(self) -> str:
        self._take(len(self._partial))
        self._sink.write(self._rest(after=LOG_HEAD_BYTES, keep=LOG_TAIL_BYTES))
        return (self._head + self._rest(after=EXCERPT_HEAD_BYTES, keep=EXCERPT_TAIL_BYTES)).decode(errors="replace")

    def _rest(self, after: int, keep: int) -> bytes:
        rest = self._size - after
        if rest <= 0:
            return b""
        gap = f"\n[{rest - keep:,} bytes left out]\n" if rest > keep else ""
        return gap.encode() + self._tail[-min(rest, keep) :]


def _pump(child: "subprocess.Popen[bytes]", output: _Output, give_up: Callable[[], bool]) -> None:
    """Reads until the child exits, not until the pipe closes: a grandchild may hold that open for ever."""
    assert child.stdout
    pipe = child.stdout.fileno()
    while not give_up():
        exited = child.poll() is not None
        if select.select([pipe], [], [], 0 if exited else 0.1)[0]:
            if chunk := os.read(pipe, 1 << 20):
                output.feed(chunk)
            elif not exited:
                time.sleep(0.001)
        if exited:
            return


def _tagged(tag: str) -> Iterator[int]:
    """Finds descendants that left the process group, by the tag that they inherited. Linux only."""
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if f"{TAG}={tag}".encode() in environ.read_bytes():
                yield int(environ.parent.name)


def _signal(pid: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)
