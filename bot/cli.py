"""The command line. It wires the parts together, and loads each only when it is needed."""

import argparse
import atexit
import contextlib
import gc
import io
import sys
from pathlib import Path
from typing import Any

from .errors import Fault, Mistake, Stopped, StopSwitch

COMMANDS = {
    "run": "carry out a request in this working tree",
    "chat": "talk with both agents about a change in this working tree",
    "check": "try the settings, the CLIs and the build, without spending a token",
    "init": "write this repository's GitHub workflow",
    "demo": "watch a whole run, with scripted models and a stand-in GitHub",
    "action": "handle one GitHub Actions event (the Action runs this)",
}


def main() -> int:
    # Most objects are made by imports and live for ever, so looking for garbage among them only costs time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a locale that lacks a character is no reason to crash
    arguments = _parser(sys.argv[1] if sys.argv[1:] else "").parse_args()
    try:
        return _dispatch(arguments)
    except (Fault, Stopped) as failure:
        from .report.text import log

        print(f"ccx-loop: {log(' '.join(str(failure).split()))}", file=sys.stderr)
        return 2 if isinstance(failure, Mistake) else 8 if isinstance(failure, Stopped) else 1


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ccx-loop", description="Claude Code writes the change, your build checks it, Codex reviews it."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    sub = {name: subparsers.add_parser(name, help=says, description=says) for name, says in COMMANDS.items()}
    start = sub["run"].add_mutually_exclusive_group()
    start.add_argument("request", nargs="?", type=Path, help="the request file (default: REQUEST.md)")
    start.add_argument("--continue", dest="resume", action="store_true", help="go on from the last run's saved step")
    sub["init"].add_argument("--action", metavar="OWNER/REPO@REF", help="where your copy of the Action lives")
    sub["demo"].add_argument("--html", type=Path, default=Path("ccx-loop-demo.html"), help="where to write the page")
    sub["action"].add_argument("--settle", action="store_true", help="only tidy up after a job that was killed")
    if chosen in ("run", "chat", "check", "action"):
        from .settings import SECRET_FIELDS, Settings

        group = sub[chosen].add_argument_group("settings", "Each is also a variable in upper case, like MAX_ROUNDS.")
        for name, field in Settings.model_fields.items():
            if name not in SECRET_FIELDS:
                switch: dict[str, Any] = {"nargs": "?", "const": "true"} if field.annotation is bool else {}
                if name == "allow":
                    switch = {"action": "append"}
                group.add_argument(f"--{name.replace('_', '-')}", metavar="VALUE", help=field.description, **switch)
    return parser


def _dispatch(arguments: argparse.Namespace) -> int:
    if arguments.command == "init":
        from .onboard.init import init
        from .workspace.in_place import find_repository

        print(init(find_repository(Path.cwd()).cwd or Path.cwd(), arguments.action))
        return 0
    if arguments.command == "demo":
        from .demo.story import demo

        return demo(arguments.html)

    stop_switch = StopSwitch().on_signals()
    from .settings import Settings

    flags = {name: value for name, value in vars(arguments).items() if name in Settings.model_fields and value}
    if "allow" in flags:
        flags["allow"] = "\n".join(flags["allow"])
    return (
        _action(arguments, flags, stop_switch)
        if arguments.command == "action"
        else _local(arguments, flags, stop_switch)
    )


def _action(arguments: argparse.Namespace, flags: dict[str, str], stop_switch: StopSwitch) -> int:
    from .github.main import run_action
    from .workspace.sandbox.confined import confined_trees

    return run_action(flags, stop_switch, confined_trees, settle=arguments.settle)


def _local(arguments: argparse.Namespace, flags: dict[str, str], stop_switch: StopSwitch) -> int:
    from .local.commands import LocalCommands, find_request
    from .settings import load

    starting = arguments.command == "run" and not arguments.resume
    request = (arguments.request or find_request() or Path("REQUEST.md")) if starting else None
    with contextlib.ExitStack() as stack:
        local = LocalCommands(load(flags), stop_switch, stack, request)
        commands = {"run": local.run if starting else local.resume, "chat": local.chat, "check": local.check}
        return commands[arguments.command]()
