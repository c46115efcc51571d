"""Finds the commands in what a person wrote."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, cast, get_args

Control = Literal["fix", "dismiss", "accept", "update", "continue", "stop", "status", "review", "new", "help"]
# `start` is a label or `ccx-loop run`, and `edited` a command that was edited; nobody can type either.
Verb = Literal["message", "claude", "codex", "assistant", "runtime", "start", "edited"] | Control

_COMMAND = re.compile(r"[ \t]*/(ccx|claude|codex|assistant|cligate|runtime)[:,]?(?:[ \t\u00a0]+|$)", re.IGNORECASE)
_CONTROL = re.compile(rf"({'|'.join(get_args(Control))})((?:[ ,]+(?:and +)?[FD]\d+)*)[ .!]*", re.IGNORECASE)
_VERBS: dict[str, Verb] = {"ccx": "message", "cligate": "assistant"}


@dataclass(frozen=True)
class Command:
    verb: Verb
    text: str = ""
    ids: tuple[str, ...] = ()

    @property
    def is_control(self) -> bool:
        return self.verb in get_args(Control)


@dataclass(frozen=True)
class Message:
    id: str
    command: Command
    early: bool = False  # written before the last run's result was there to read


def parse(body: str, *, plain_is_message: bool = False) -> list[Command]:
    """Each command has the text up to the next one. What comes before the first belongs to it, as context."""
    lines = re.split(r"\r\n?|\n", body)
    starts = _command_lines(lines)
    if not starts:
        return [Command("message", body.strip())] if plain_is_message and body.strip() else []
    ends = [*starts[1:], len(lines)]
    commands = [_command("\n".join(lines[start:end])) for start, end in zip(starts, ends, strict=True)]
    lead_in = "\n".join(lines[: starts[0]]).strip()
    if lead_in and commands[0].text and not commands[0].is_control:
        commands[0] = replace(commands[0], text=f"{lead_in}\n\n{commands[0].text}")
    return commands


def _command_lines(lines: list[str]) -> list[int]:
    """Lines of top-level paragraphs only: not quotes, lists, code, headings or HTML."""
    if not any(map(_COMMAND.match, lines)):
        return []
    from markdown_it import MarkdownIt  # most text has no command, so most runs never load this

    found = []
    # Numbering the candidates lets the parser say which of them are still plain text, and not in a code span.
    tagged = [
        re.sub("/", f"\ue000{n}\ue000/", line, count=1) if _COMMAND.match(line) else line
        for n, line in enumerate(line.replace("\ue000", "") for line in lines)
    ]
    tokens = MarkdownIt("commonmark").parse("\n".join(tagged))
    for opening, content in pairwise(tokens):
        if opening.type == "paragraph_open" and opening.level == 0:
            texts = (child.content for child in content.children or () if child.type == "text" and child.level == 0)
            found += [int(number) for text in texts for number in re.findall(r"^\s*\ue000(\d+)\ue000/", text)]
    return sorted({n for n in found if n < len(lines) and _COMMAND.match(lines[n])})


def _command(text: str) -> Command:
    first_line = text.partition("\n")[0]
    match = _COMMAND.match(first_line)
    assert match
    name, rest = match[1].lower(), text[match.end() :].strip()
    if name != "ccx":
        return Command(_VERBS.get(name) or cast(Verb, name), rest)
    if not rest:
        return Command("help")
    paragraph, _, remark = re.sub(r"\n\s*\n", "\n\n", rest, count=1).partition("\n\n")
    if control := _CONTROL.fullmatch(paragraph.strip()):
        verb, ids = cast(Control, control[1].lower()), tuple(dict.fromkeys(re.findall(r"[FD]\d+", control[2].upper())))
        # More words make it a message, except for a later paragraph that explains a stop or a decision.
        if verb in ("fix", "dismiss", "accept") if ids else (verb in ("stop", "accept") or not remark):
            return Command(verb, remark if verb == "fix" else "", ids)
    return Command("message", rest)
