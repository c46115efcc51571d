"""Claude Code, headless."""

import json
import re
import time
from pathlib import Path

from ..core.calls import Usage
from ..errors import Fault, Stopped
from ..settings import Settings
from ..workspace import AgentEnvironment
from ..workspace.process import Exit, Shell
from . import Assignment, Json, SessionLost
from .invocation import Access, last_words, refused

QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # they keep the CLI alive after its result
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # `@/path` in a prompt would inline that file
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",  # they are about committing, which the bot does
}
# Replaces the CLI's long instructions for writing code, where no code is written.
READER = "You work for ccx-loop, a pull-request bot. Follow the instructions in the user's message."


class ClaudeInvocation:
    def __init__(
        self, program: str, settings: Settings, environment: AgentEnvironment, access: Access, task: Assignment
    ) -> None:
        self._program = program
        self._settings = settings
        self._environment = environment
        self._access = access
        self._task = task
        self.written: list[str] = []
        self._result: Json = {}
        self._error = ""
        self._offered: Json | None = None
        self._resets_at: int | None = None
        self.session_id: str | None = None
        self.denials: list[str] = []
        env = environment.shell.env
        self.sessions = Path(env.get("CLAUDE_CONFIG_DIR") or environment.shell.home / ".claude") / "projects"

    @staticmethod
    def own_login(program: str, shell: Shell) -> str | None:
        code, output = shell.output([program, "--setting-sources", "user", "auth", "status"])
        method = re.search(r'"authMethod": "([^"]*)"', output)
        return None if code else f"your Claude Code login ({method[1] if method else 'its own settings'})"

    @staticmethod
    def check_sandbox(program: str, shell: Shell) -> None:
        """Claude Code is held by its permissions, which need no sandbox."""

    def command(self) -> tuple[list[str], dict[str, str]]:
        settings, environment, task = self._settings, self._environment, self._task
        argv = [self._program, "-p", "--output-format", "stream-json", "--verbose"]
        argv += ["--setting-sources", "" if environment.confined else "user", "--strict-mcp-config"]
        argv += ["--disable-slash-commands", *self._model(), *self._tools()]
        if task.schema:
            argv += ["--json-schema", json.dumps(task.schema)]
        if not task.session:
            argv += ["--no-session-persistence"]
        elif task.session.id:
            argv += ["--resume", task.session.id]
        if not self._access.metered:
            argv += ["--max-budget-usd", f"{task.budget_usd:.6f}"]

        build_ms = str(int(max(settings.verify_minutes, 2) * 60_000))
        env = QUIET | {"BASH_DEFAULT_TIMEOUT_MS": build_ms, "BASH_MAX_TIMEOUT_MS": build_ms}
        # Six retries outlast a short outage; a summary is not worth waiting for.
        env["CLAUDE_CODE_MAX_RETRIES"] = "1" if task.role == "summariser" else "6"
        if self._access.base_url:
            env["ANTHROPIC_BASE_URL"] = self._access.base_url
        if self._access.credential:
            env[self._access.credential.name] = self._access.credential.value
        return argv, env

    def _model(self) -> list[str]:
        if self._task.role == "summariser":
            return ["--model", self._settings.summary_model, "--effort", "low"]
        effort = self._settings.claude_effort or ("high" if self._task.role == "reviewer" else None)
        return ["--model", self._settings.claude_model, *(["--effort", effort] if effort else [])]

    def _tools(self) -> list[str]:
        if self._task.role == "summariser":
            keyed = self._access.credential and self._access.credential.name == "ANTHROPIC_API_KEY"
            return ["--system-prompt", READER, "--tools", "", *(["--bare"] if keyed else [])]  # it refuses any login
        if self._task.role != "implementer":
            reading = ["--restricted", "--tools", "Read,Grep,Glob", "--add-dir", str(self._environment.scratch)]
            return ["--system-prompt", READER, *reading, "--permission-mode", "dontAsk"]
        tools = ["--tools", "Bash,Read,Edit,Write,Grep,Glob"]
        if self._environment.confined:
            return [*tools, "--permission-mode", "bypassPermissions"]
        # Claude Code asks for each part of a compound command separately.
        verify = self._settings.verify_cmd or ""
        parts = {part.strip() for part in (verify, *re.split(r"&&|\|\|?|[;\n]", verify))} - {""}
        allowed = {"permissions": {"allow": [f"Bash({part})" for part in sorted(parts)]}}
        return [*tools, "--permission-mode", "acceptEdits", "--settings", json.dumps(allowed)]

    def hear(self, event: Json) -> str | None:
        match event:
            case {"type": "system", "subtype": "init"}:
                self.session_id = event["session_id"]
            case {"type": "system", "subtype": "api_retry", "error_status": 401} if self._access.credential:
                raise refused("claude", self._access.credential)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(when)}}:
                self._resets_at = when
            case {"type": "assistant"}:
                self._error = event.get("error", "")
                calls = [block for block in event["message"]["content"] if block["type"] == "tool_use"]
                self.written += [c["input"].get("file_path", "") for c in calls if c["name"] in ("Write", "Edit")]
                self._offered = next((call["input"] for call in calls if call["name"] == "StructuredOutput"), None)
                return next((_describe(c["name"], c["input"]) for c in calls if c["name"] != "StructuredOutput"), None)
            case {"type": "result"}:
                self._result = event
                denied = event.get("permission_denials", [])
                self.denials = [_describe(denial["tool_name"], denial["tool_input"]) for denial in denied]
        return None

    def usage(self) -> Usage:
        models = self._result.get("modelUsage", {})

        def total(*keys: str) -> int:
            return sum(counts.get(key, 0) for counts in models.values() for key in keys)

        return Usage(
            input_tokens=total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
            cached_tokens=total("cacheReadInputTokens"),
            output_tokens=total("outputTokens"),
            cost_usd=self._result.get("total_cost_usd", 0),
            models=sorted(models),
        )

    def answer(self, ended: Exit) -> str:
        result = self._result
        if result.get("structured_output") is not None:
            return json.dumps(result["structured_output"], ensure_ascii=False)
        if result.get("subtype") == "error_max_budget_usd" and self._offered:
            return json.dumps(self._offered)  # the response that crossed the cap was the answer, and is paid for
        if ended.code == 0 and result and not result.get("is_error"):
            return str(result.get("result", ""))
        if result.get("subtype") == "error_max_structured_output_retries":
            return ""
        unusable = "No conversation found" in last_words(ended) or result.get("terminal_reason") == "prompt_too_long"
        if unusable and self._task.session and self._task.session.id:
            raise SessionLost
        raise self._failure(str(result.get("result") or " ".join(result.get("errors", [])) or last_words(ended)))

    def _failure(self, said: str) -> Exception:
        if self._result.get("subtype") == "error_max_budget_usd":
            return Stopped("cost", "The run reached MAX_COST_USD.")
        if self._error == "authentication_failed" or self._result.get("api_error_status") == 401:
            return refused("claude", self._access.credential)
        if self._error in ("rate_limit", "billing_error") or re.search(r"hit your .*limit|usage limit", said, re.I):
            when = self._resets_at and time.strftime("It resets at %Y-%m-%d %H:%M UTC.", time.gmtime(self._resets_at))
            return Stopped("usage_limit", f"Claude reached a usage limit: {said.rstrip('.')}.", when or "")
        return Fault(f"Claude Code failed: {said.rstrip('.')}.", "Read its log in the run folder.")


def _describe(tool: str, arguments: Json) -> str:
    subject = arguments.get("command") or arguments.get("file_path") or arguments.get("pattern") or ""
    return f"{tool} {subject}".strip()
