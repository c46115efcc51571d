"""Asks an agent one thing: within the run's limits, with its session in place, and on the record."""

import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ..errors import Fault, Stopped
from ..record import Call, Record, Role, Run, Runtime, Session, Usage, other
from ..settings import KEY_NAMES, Settings
from ..workspace import Workspace
from ..workspace.folder import RunFolder
from ..workspace.process import Runner, Shell
from ..workspace.seat import Seat
from . import LOGINS, Json, Task, Turn
from .claude import ClaudeTurn
from .codex import CodexTurn
from .programs import find_program

TURNS: dict[Runtime, type[Turn]] = {"claude": ClaudeTurn, "codex": CodexTurn}
SUMMARY_SECONDS = 120
Prompt = str | Callable[[Seat], str]


class Crew:
    def __init__(
        self, settings: Settings, workspace: Workspace, runner: Runner, folder: RunFolder, tell: Callable[[str], None]
    ) -> None:
        self._settings, self._workspace, self._runner, self._folder = settings, workspace, runner, folder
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
        if self._workspace.isolated:
            if not credential:
                raise Fault(f"{KEY_NAMES[runtime]} is empty. Add that secret and pass it to the Action. {remedy}")
            return credential.name
        shell = Shell(self._workspace.git.cwd or Path.cwd(), os.environ)
        payer = credential.name if credential else TURNS[runtime].own_login(program, shell)
        if not payer:
            raise Fault(
                f"{runtime.title()} has no login. Run `{LOGINS[runtime]}` or set {KEY_NAMES[runtime]}. {remedy}"
            )
        TURNS[runtime].check_sandbox(program, shell)
        return payer

    def ask(self, record: Record, role: Role, runtime: Runtime, prompt: Prompt, schema: Json | None = None) -> str:
        run = record.run
        task = Task(role, schema, record.session if role == "implementer" else None, _dollars_left(run))
        seconds = min(_seconds_left(run), SUMMARY_SECONDS) if role == "summariser" else _seconds_left(run)
        with self._workspace.seat(role, runtime, record.head, task.budget_usd) as seat:
            turn = TURNS[runtime](find_program(runtime), self._settings, seat, task)
            name = self._folder.next_name(f"{role}-{runtime}")
            text = prompt if isinstance(prompt, str) else prompt(seat)
            self._folder.write(f"{name}.prompt.md", text)
            if task.session:
                _put_back(task.session, turn, seat)
            argv, env = turn.command()
            began = time.monotonic()
            try:
                log = self._folder.path / f"{name}.log"
                ended = self._runner.run(
                    argv, seat.shell, env=env, stdin=text, log=log, timeout=seconds, on_line=self._listener(turn)
                )
            finally:
                usage = seat.metered() if seat.metered else _spent(turn.usage(), task.session)
                took = time.monotonic() - began
                run.calls.append(Call(role=role, runtime=runtime, seconds=took, usage=usage, denials=turn.denials))
                if task.session:
                    _keep(task.session, turn, seat)
            if ended.timed_out:
                raise _out_of_time(run)
            answer = turn.answer(ended)
            self._folder.write(f"{name}.answer.txt", answer)
            return answer

    def _listener(self, turn: Turn) -> Callable[[bytes], None]:
        def listen(line: bytes) -> None:
            try:
                event = json.loads(line)
            except ValueError:
                return  # standard error shares the stream
            if isinstance(event, dict) and (activity := turn.hear(event)):
                self._tell(f"  {' '.join(activity.split())[:120]}")

        return listen


def _dollars_left(run: Run) -> float:
    spent = run.spent_usd
    if spent >= run.max_cost_usd:
        raise Stopped("cost", f"The agents spent ${spent:.2f}, and MAX_COST_USD is {run.max_cost_usd:g}.")
    return run.max_cost_usd - spent


def _seconds_left(run: Run) -> float:
    left = run.max_minutes * 60 - sum(call.seconds for call in run.budgeted_calls)
    if left <= 0:
        raise _out_of_time(run)
    return left


def _out_of_time(run: Run) -> Stopped:
    return Stopped("time", f"The agents timed out: MAX_MINUTES is {run.max_minutes:g}.")


def _spent(total: Usage, session: Session | None) -> Usage:
    """This turn's share of a session's running total. After a kill, a CLI may have started counting again."""
    if not session or not total.models:
        return total
    before, session.reported = session.reported, total
    if total.input_tokens < before.input_tokens:
        return total
    counts = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
    return total.model_copy(update={name: max(0, getattr(total, name) - getattr(before, name)) for name in counts})


def _put_back(session: Session, turn: Turn, seat: Seat) -> None:
    """Both CLIs resume from the session's one file, wherever it lies in their folder."""
    if session.transcript and session.file_name and not seat.find([turn.sessions], session.file_name):
        seat.write(turn.sessions / "ccx-loop" / session.file_name, session.transcript)


def _keep(session: Session, turn: Turn, seat: Seat) -> None:
    if turn.session_id and (files := seat.find([turn.sessions], f"*{turn.session_id}.jsonl")):
        session.id, session.file_name, session.transcript = turn.session_id, files[0].name, seat.read(files[0])
