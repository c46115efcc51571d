"""Asks an agent one thing, within its limits and with its session in place."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..core.calls import Call, Session, Usage
from ..core.model import Runtime, other
from ..errors import Fault, Problem, Stopped
from ..settings import KEY_NAMES, Settings
from ..workspace import Workspace
from ..workspace.folder import RunFolder
from ..workspace.process import Processes, Shell
from ..workspace.user_files import UserFiles
from . import Assignment, Reply, SessionLost
from .claude import ClaudeInvocation
from .codex import CodexInvocation
from .invocation import LOGINS, Access, Invocation
from .programs import find_program

TURNS: dict[Runtime, type[Invocation]] = {"claude": ClaudeInvocation, "codex": CodexInvocation}


class AgentCaller:
    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        processes: Processes,
        folder: RunFolder,
        tell: Callable[[str], None],
    ) -> None:
        self._settings = settings
        self._workspace = workspace
        self._processes = processes
        self._folder = folder
        self._tell = tell
        self._payers: dict[Runtime, str] = {}

    def check(self, runtimes: Iterable[Runtime]) -> dict[Runtime, str]:
        """Finds what would stop these runtimes before a token is spent, and says which key or login pays for each."""
        for runtime in runtimes:
            if runtime not in self._payers:
                self._payers[runtime] = self._check(runtime)
                self._tell(f"{runtime.title()} is paid for by {self._payers[runtime]}.")
        return self._payers

    def _check(self, runtime: Runtime) -> str:
        program, credential = find_program(runtime), self._settings.credential(runtime)
        remedy = f"To work without {runtime.title()}, set IMPLEMENTER and REVIEWER to {other(runtime)}."
        self._workspace.check_program(program)
        if self._workspace.confined:
            if not credential:
                raise Fault(f"{KEY_NAMES[runtime]} is empty.", f"Add that secret and pass it to the Action. {remedy}")
            return credential.name
        shell = Shell(self._workspace.git.cwd or Path.cwd(), os.environ)
        payer = credential.name if credential else TURNS[runtime].own_login(program, shell)
        if not payer:
            raise Fault(
                f"{runtime.title()} has no login.", f"Run `{LOGINS[runtime]}` or set {KEY_NAMES[runtime]}. {remedy}"
            )
        TURNS[runtime].check_sandbox(program, shell)
        return payer

    def ask(self, task: Assignment) -> Reply:
        """Raises only if the agent never started."""
        session = task.session and task.session.model_copy()
        call = None
        try:
            with self._workspace.agent_environment(task.role, task.commit) as environment, self._access(task) as access:
                files = UserFiles(environment.shell)
                turn = TURNS[task.runtime](find_program(task.runtime), self._settings, environment, access, task)
                name = self._folder.next_name(f"{task.role}-{task.runtime}")
                text = "\n".join(
                    filter(None, [task.briefing * (not session or not session.id), task.prompt(environment)])
                )
                self._folder.write(f"{name}.prompt.md", text)
                if session:
                    _put_back(session, turn, files)
                argv, env = turn.command()
                began = time.monotonic()
                try:
                    ended = self._processes.run(
                        argv,
                        environment.shell,
                        env=env,
                        stdin=text,
                        log=self._folder.path / f"{name}.log",
                        timeout=task.seconds,
                        on_line=self._listener(turn),
                    )
                finally:
                    usage = access.metered() if access.metered else _spent(turn.usage(), session)
                    took = time.monotonic() - began
                    call = Call(role=task.role, runtime=task.runtime, seconds=took, usage=usage, denials=turn.denials)
                    root = environment.shell.cwd
                    written = [os.path.relpath(root / path, root) for path in turn.written]
                    if session:
                        _keep(session, turn, files)
                if ended.timed_out:
                    raise Stopped("time", f"The agents timed out: MAX_MINUTES is {self._settings.max_minutes:g}.")
                answer = turn.answer(ended)
                self._folder.write(f"{name}.answer.txt", answer)
        except (Problem, SessionLost) as failure:
            if not call:
                raise
            return Reply(call, session, written=written, failure=failure)
        return Reply(call, session, answer, written)

    @contextlib.contextmanager
    def _access(self, task: Assignment) -> Iterator[Access]:
        if not self._workspace.confined:
            yield Access(self._settings.base_url(task.runtime), self._settings.credential(task.runtime))
            return
        from .gateway import Gateway

        with contextlib.ExitStack() as stack:
            ticket = stack.enter_context(Gateway(self._settings, stack).ticket(task.runtime, task.budget_usd))
            yield Access(ticket.base_url, ticket.dummy, ticket.usage)

    def _listener(self, turn: Invocation) -> Callable[[bytes], None]:
        def listen(line: bytes) -> None:
            try:
                event = json.loads(line)
            except ValueError:
                return  # standard error shares the stream
            if isinstance(event, dict) and (activity := turn.hear(event)):
                self._tell(f"  {' '.join(activity.split())[:120]}")

        return listen


def _spent(total: Usage, session: Session | None) -> Usage:
    """This turn's share of a session's running total. After a kill, a CLI may have started counting again."""
    if not session or not total.models:
        return total
    before, session.reported = session.reported, total
    if total.input_tokens < before.input_tokens:
        return total
    counts = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
    return total.model_copy(update={name: max(0, getattr(total, name) - getattr(before, name)) for name in counts})


def _put_back(session: Session, turn: Invocation, files: UserFiles) -> None:
    """Both CLIs resume from the session's one file, wherever it lies in their folder."""
    if session.transcript and session.file_name and not files.find([turn.sessions], session.file_name):
        files.write(turn.sessions / "ccx-loop" / session.file_name, session.transcript)


def _keep(session: Session, turn: Invocation, files: UserFiles) -> None:
    if turn.session_id and (found := files.find([turn.sessions], f"*{turn.session_id}.jsonl")):
        session.id, session.file_name, session.transcript = turn.session_id, found[0].name, files.read(found[0])
