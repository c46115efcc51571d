"""Finds the two CLIs: the pinned ones of the `agents` extra, else those on PATH."""

import importlib.util
import shutil
from pathlib import Path

from ..core.model import Runtime
from ..errors import Fault

BUNDLED: dict[Runtime, tuple[str, str]] = {
    "claude": ("claude_agent_sdk", "_bundled/claude"),
    "codex": ("codex_cli_bin", "bin/codex"),
}
NPM_PACKAGES: dict[Runtime, str] = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}


def find_program(runtime: Runtime) -> str:
    package, inside = BUNDLED[runtime]
    spec = importlib.util.find_spec(package)
    if spec and spec.origin and (bundled := Path(spec.origin).parent / inside).exists():
        return str(bundled)
    if on_path := shutil.which(runtime):
        return on_path
    raise Fault(
        f"The `{runtime}` program is not on PATH.",
        f"Install it (npm install -g {NPM_PACKAGES[runtime]}), or install ccx-loop with its `agents` extra.",
    )
