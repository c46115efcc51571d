"""Codex, headless."""

import json
import re
from pathlib import Path

from ..core.calls import Usage
from ..errors import Fault, Stopped
from ..settings import Settings
from ..workspace import AgentEnvironment
from ..workspace.process import Exit, Shell
from ..workspace.user_files import UserFiles
from . import Assignment, Json, SessionLost
from .invocation import Access, last_words, refused
from .prices import priced

KEY_VARIABLE = "CCX_LOOP_OPENAI_KEY"
FEATURES_OFF = ("hooks", "plugins", "apps", "goals", "shell_snapshot", "unbounded_connection_retries")
CONFIG: Json = {
    "approval_policy": "never",
    "check_for_update_on_startup": False,
    "web_search": "disabled",
    "project_doc_max_bytes": 0,  # AGENTS.md comes from base, in the prompt
    "allow_login_shell": False,
    "analytics.enabled": False,
    "agents.enabled": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    **{f"features.{feature}": False for feature in FEATURES_OFF},
}
NO_SANDBOX = (
    "Codex's sandbox does not start here, so Codex would answer without seeing the code.",
    "Allow unprivileged user namespaces, or set both IMPLEMENTER and REVIEWER to claude.",
)


class CodexInvocation:
    def __init__(
        self, program: str, settings: Settings, environment: AgentEnvironment, access: Access, task: Assignment
    ) -> None:
        self._program = program
        self._settings = settings
        self._environment = environment
        self._access = access
        self._task = task
        self.written: list[str] = []
        self._resumed = task.session.id if task.session else None
        self._message, self._failure = "", ""
        self._tokens: Json | None = None
        self._blind_commands: list[bool] = []
        self.session_id: str | None = None
        self.denials: list[str] = []
        self._home = Path(environment.shell.env.get("CODEX_HOME") or environment.shell.home / ".codex")
        self.sessions = self._home / "sessions"

    @staticmethod
    def own_login(program: str, shell: Shell) -> str | None:
        if shell.env.get("CODEX_API_KEY"):
            return "CODEX_API_KEY"
        config = Path(shell.env.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
        if config.is_file() and re.search(rb"(?m)^\s*model_provider\s*=", config.read_bytes()):
            return "the provider in your Codex config"
        code, output = shell.output([program, "login", "status"])
        return None if code else f"your Codex login ({'ChatGPT' if 'ChatGPT' in output else 'API key'})"

    @staticmethod
    def check_sandbox(program: str, shell: Shell) -> None:
        untrusted = _flags({"projects": {str(shell.cwd): {"trust_level": "untrusted"}}})
        if shell.output([program, "sandbox", *untrusted, "--", "true"])[0]:
            raise Fault(*NO_SANDBOX)

    def command(self) -> tuple[list[str], dict[str, str]]:
        environment, task = self._environment, self._task
        own_sandbox = "workspace-write" if task.role == "implementer" else "read-only"
        argv = [self._program, "exec", "--json", "--skip-git-repo-check", "-C", str(environment.shell.cwd)]
        argv += ["-s", "danger-full-access" if environment.confined else own_sandbox, *_flags(self._config())]
        if environment.confined:
            argv += ["--ignore-user-config", "--ignore-rules"]
        if self._settings.codex_model:
            argv += ["-m", self._settings.codex_model]
        if task.schema:
            schema = UserFiles(environment.shell).write(
                environment.scratch / "schema.json", json.dumps(_strict(task.schema)).encode()
            )
            argv += ["--output-schema", str(schema)]
        if not task.session and (self._access.metered or self._settings.codex_model):
            argv += ["--ephemeral"]  # otherwise only the session file says which model served
        if self._resumed:
            argv += ["resume", self._resumed]
        return [*argv, "-"], {KEY_VARIABLE: self._access.credential.value} if self._access.credential else {}

    def _config(self) -> Json:
        environment, role = self._environment, self._task.role
        config = CONFIG | {"projects": {str(environment.shell.cwd): {"trust_level": "untrusted"}}}
        # `$name` anywhere in a prompt pulls in that skill, unless the skill itself is switched off.
        roots = [
            place / kind / "skills"
            for place in (environment.shell.cwd, environment.shell.home)
            for kind in (".agents", ".codex")
        ]
        skills = UserFiles(environment.shell).find([*roots, self._home / "skills"], "SKILL.md")
        config["skills.config"] = [{"path": str(skill), "enabled": False} for skill in skills]
        if role == "summariser":
            config |= {"model_reasoning_effort": "low", "features.shell_tool": False, "features.view_image": False}
        elif effort := self._settings.codex_effort or ("high" if role == "reviewer" else None):
            config["model_reasoning_effort"] = effort
        if self._access.credential or self._access.base_url:
            login = {"env_key": KEY_VARIABLE} if self._access.credential else {"requires_openai_auth": True}
            address = self._access.base_url or "https://api.openai.com/v1"
            config["model_provider"] = "ccx_loop"
            config["model_providers.ccx_loop"] = {"name": "ccx-loop", "base_url": address, **login}
        return config

    def hear(self, event: Json) -> str | None:
        match event:
            case {"type": "thread.started"}:
                # Given an id that it does not like, Codex starts a new thread without saying so.
                if self._resumed and event["thread_id"] != self._resumed:
                    raise SessionLost
                self.session_id = event["thread_id"]
            case {"type": "error", "message": str(said)} if self._access.credential and "status 401" in said:
                raise refused("codex", self._access.credential)
            case {"type": "item.started", "item": {"type": "command_execution", "command": str(command)}}:
                return command
            case {"type": "item.completed", "item": {"type": "command_execution"} as item}:
                self._blind_commands.append(item.get("aggregated_output", "").startswith("bwrap: "))
            case {"type": "item.completed", "item": {"type": "file_change", "changes": changes}}:
                self.written += [change["path"] for change in changes]
                return "Edit " + ", ".join(change["path"] for change in changes)
            case {"type": "item.completed", "item": {"type": "error", "message": str(said)}} if "code-mode" in said:
                raise Fault(f"Codex cannot use its tools: {said.rstrip('.')}.", "Reinstall Codex.")
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self._message = text
            case {"type": "turn.completed"}:
                self._tokens = event["usage"]
            case {"type": "turn.failed"}:
                self._failure = event["error"]["message"]
        return None

    def usage(self) -> Usage:
        """Events name no model and a failed turn has no usage, but the session file has both."""
        files = (
            UserFiles(self._environment.shell).find([self.sessions], f"*{self.session_id}.jsonl")
            if self.session_id
            else []
        )
        rollout = (files and UserFiles(self._environment.shell).read(files[0])) or b""
        models = re.findall(rb'"type":"turn_context".*?"model":"([^"]+)"', rollout)
        totals = re.findall(rb'"total_token_usage":(\{[^{}]*\})', rollout)
        tokens = self._tokens or (json.loads(totals[-1]) if totals else None)
        if not tokens:
            return Usage()
        return priced(
            models[-1].decode() if models else self._settings.codex_model or "Codex's default model",
            input_tokens=tokens["input_tokens"],
            cache_read=tokens.get("cached_input_tokens", 0),
            cache_write=0,
            output_tokens=tokens["output_tokens"],
        )

    def answer(self, ended: Exit) -> str:
        if self._blind_commands and all(self._blind_commands):
            raise Fault(*NO_SANDBOX)
        if self._tokens is not None and ended.code == 0:
            return self._message
        if self._resumed and (self.session_id is None or "context window" in self._failure):
            raise SessionLost
        said = (self._failure or last_words(ended)).rstrip(".")
        if "status 401" in said:
            raise refused("codex", self._access.credential)
        if re.search(r"usage limit|quota exceeded|rate limit|429 Too Many", said, re.IGNORECASE):
            raise Stopped("usage_limit", f"Codex reached a usage limit: {said}.")
        raise Fault(f"Codex failed: {said}.", "Read its log in the run folder.")


def _flags(config: Json) -> list[str]:
    return [word for key, value in config.items() for word in ("-c", f"{key}={_toml(value)}")]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _strict(schema: Json) -> Json:
    """OpenAI accepts only objects that are closed and that require every property."""

    def close(node: Json) -> Json:
        node.pop("default", None)
        return (
            node | {"required": list(node["properties"]), "additionalProperties": False}
            if "properties" in node
            else node
        )

    strict: Json = json.loads(json.dumps(schema), object_hook=close)
    return strict
