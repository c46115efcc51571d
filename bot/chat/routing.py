"""Decides what a command means in the present state. Pure: `docs/commands.md` has the same table."""

from dataclasses import dataclass
from typing import Literal

from ..core.model import Runtime
from ..record import Record
from .commands import Command
from .state import State


@dataclass(frozen=True)
class Action:
    do: Literal[
        "start", "work", "guide", "advise", "fix", "dismiss", "resume", "review", "switch", "listen", "forget", "reply"
    ]
    text: str = ""  # the person's words or, for `reply`, the name of the reply
    ids: tuple[str, ...] = ()
    runtime: Runtime | None = None


def route(command: Command, state: State, *, moved: bool = False, early: bool = False) -> Action:
    """An explicit command comes first, then a pending question or approval, then the mode.

    `moved` says that a person has changed the code since the last run. An `early` command, written before that
    run's result could be read, is no answer to it.
    """
    record, text = state.record, command.text
    match command.verb:
        case "start":
            return Action("start")
        case "claude" | "codex":
            return Action("switch", text, runtime=command.verb)
        case "runtime":
            return Action("switch", text)
        case "assistant":
            return Action("advise", text) if text else Action("listen")
        case "message" if state.assistant_asked:
            return Action("advise", text)
        case "message" if record and (record.question or record.awaiting_approval) and not early:
            return Action("guide", text)
        case "message":
            return Action("advise" if state.mode == "assistant" else "work", text)
        case "fix" | "dismiss" if early and not command.ids:
            return Action("reply", "too_early")
        case "fix" | "dismiss":
            return _settle(command, record)
        case "continue":
            return _continue(state, moved)
        case "review":
            return Action("review")
        case "new":
            return Action("forget")
        case "stop":
            return Action("reply", "not_running")
        case "status" | "help" | "edited":
            return Action("reply", command.verb)


def _settle(command: Command, record: Record | None) -> Action:
    waiting = tuple(finding.id for finding in record.having("open", "rejected")) if record else ()
    if unknown := tuple(name for name in command.ids if name not in waiting):
        return Action("reply", "unknown_findings", unknown)
    red = record is not None and record.red
    if command.verb == "fix" and (waiting or red):
        return Action("fix", command.text, command.ids or waiting)
    if waiting:
        return Action("dismiss", ids=command.ids or waiting)
    return Action("reply", "red_build" if red else "nothing_to_settle")


def _continue(state: State, moved: bool) -> Action:
    record = state.record
    if not record:
        return Action("start")
    if record.interrupted or record.run.ending or record.run.trigger not in state.handled:
        return Action("resume")
    if record.question:
        return Action("reply", "answer_first")
    if moved:
        return Action("resume")
    if record.awaiting_approval or record.standing == "disputed":
        return Action("reply", "decide_first")
    if record.files and record.standing != "passed":
        return Action("resume")
    return Action("reply", "nothing_to_continue")
