"""Reads SETUP_CMD and VERIFY_CMD from a repository's own workflow, for local commands to fall back on."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

log = logging.getLogger(__name__)

NULLS = ("", "~", "null")


@dataclass(frozen=True)
class WorkflowCommands:
    """As the Action runs them, at the repository's root. None where one is unset, or only GitHub can work it out."""

    path: Path = field(compare=False)  # from that root
    setup_cmd: str | None
    verify_cmd: str | None


def workflow_commands(repo: Path) -> WorkflowCommands | None:
    """From the file that `init` writes, or else from any other. None if no step runs the Action, or two disagree."""
    paths = sorted(path for path in repo.glob(".github/workflows/*") if path.suffix in (".yml", ".yaml"))
    own = [path for path in paths if path.stem == "ccx-loop"]
    found = [commands for path in own or paths for commands in _commands_in(repo, path)]
    if len(set(found)) > 1:
        log.debug("The workflows give different commands: %s", found)
        return None
    return found[0] if found else None


def _commands_in(repo: Path, path: Path) -> Iterator[WorkflowCommands]:
    try:
        # This loader leaves every value as text, as a step gets it: `verify_cmd: true` is a command.
        workflow = _mapping(yaml.load(path.read_bytes(), yaml.BaseLoader))
    except (OSError, RecursionError, yaml.YAMLError) as error:
        log.debug("%s cannot be read: %s", path, error)
        return
    for job in map(_mapping, _mapping(workflow.get("jobs")).values()):
        for step in map(_mapping, job.get("steps", ())):
            inputs = {name.upper(): value for name, value in _mapping(step.get("with")).items()}
            # A copy of the Action can have any name.
            in_own_workflow = "ccx-loop" in f"{path.name} {workflow.get('name')}"
            if "ccx-loop" in str(step.get("uses")) or (in_own_workflow and inputs.keys() & {"SETUP_CMD", "VERIFY_CMD"}):
                scopes = [scope.get("env") for scope in (step, job, workflow)]
                yield WorkflowCommands(
                    path.relative_to(repo),
                    setup_cmd=_command("SETUP_CMD", inputs, scopes),
                    verify_cmd=_command("VERIFY_CMD", inputs, scopes),
                )


def _command(name: str, inputs: dict[str, Any], scopes: list[Any]) -> str | None:
    """An input beats `env:` unless it is empty."""
    value = inputs.get(name, "")
    if value in NULLS:
        value = _variable(name, scopes)
    if not isinstance(value, str) or value in NULLS or "${{" in value:
        return None
    return value.strip() or None


def _variable(name: str, scopes: list[Any]) -> Any:
    """From the innermost `env:` that sets it."""
    for scope in filter(None, scopes):
        if not isinstance(scope, dict):
            return None  # an expression, which could set anything
        if name in scope:
            return scope[name]
    return None


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
