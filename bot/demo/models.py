"""Scripted Anthropic and OpenAI endpoints. The real CLIs talk to them and really run the tool calls they get."""

import json
import shlex
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from ..core.model import Role, Runtime

Json = dict[str, Any]
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100  # what every reply claims to have used


@dataclass(frozen=True)
class Run:
    """A shell command, as a tool call."""

    command: str


@dataclass(frozen=True)
class Write:
    """A file: through the Write tool of Claude Code, or the shell of Codex."""

    path: str
    text: str


@dataclass(frozen=True)
class Tool:
    """Any other tool of Claude Code."""

    name: str
    input: Json


@dataclass(frozen=True)
class Say:
    """Plain text, which ends the turn. A dict in a script ends it with that structured answer."""

    text: str


@dataclass(frozen=True)
class Refuse:
    """An HTTP error. It stays in place for the CLI's retries, until the role gets a new script."""

    status: int
    error: Json
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Hang:
    """No answer until the server closes."""


@dataclass(frozen=True)
class Seen:
    """One request from a CLI."""

    role: Role
    runtime: Runtime
    headers: Message
    body: Json
    size: int

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def text(self) -> str:
        """Every string in the request: instructions, history and tool results."""
        return "\n".join(_strings(self.body))

    @property
    def prompt(self) -> str:
        """The newest text from the user's side."""
        turns = [turn for turn in self.body.get("messages") or self.body["input"] if turn.get("role") == "user"]
        blocks = [
            b for t in turns for b in ([{"text": t["content"]}] if isinstance(t["content"], str) else t["content"])
        ]
        return str([block["text"] for block in blocks if "text" in block][-1])


Reply = Run | Write | Tool | Say | Refuse | Hang | Json
Line = Reply | Callable[[Seen], Reply]


class ScriptedModels:
    """Each request takes the next line of its role's script, whichever runtime asks."""

    def __init__(self, host: str = "127.0.0.1") -> None:
        self.seen: list[Seen] = []
        self.unscripted: list[Seen] = []
        self.closing = threading.Event()
        self._scripts: dict[str, Iterator[Line]] = {}
        self._refusals: dict[str, Refuse] = {}
        self._server = ThreadingHTTPServer((host, 0), type("Handler", (_Handler,), {"models": self}))
        self.url = f"http://{host}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def env(self) -> dict[str, str]:
        """Settings that point both runtimes here, with made-up keys."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "sk-ant-made-up-key",
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "sk-openai-made-up-key",
        }

    def script(self, **roles: Iterable[Line]) -> None:
        for role, lines in roles.items():
            self._scripts[role] = iter(lines)
            self._refusals.pop(role, None)

    def asked(self, role: Role) -> list[Seen]:
        return [seen for seen in self.seen if seen.role == role]

    def reply_to(self, seen: Seen) -> Reply:
        self.seen.append(seen)
        if seen.role in self._refusals:
            return self._refusals[seen.role]
        if seen.role == "summariser" and seen.role not in self._scripts:
            return Say("A scripted summary of the change.")
        line = next(self._scripts.get(seen.role, iter(())), None)
        if line is None:
            self.unscripted.append(seen)
            return Refuse(400, {"type": "invalid_request_error", "message": f"the {seen.role}'s script has run out"})
        reply = line(seen) if callable(line) else line
        if isinstance(reply, Refuse):
            self._refusals[seen.role] = reply
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    models: ScriptedModels

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        if "count_tokens" in self.path:
            return self._send(200, "application/json", json.dumps({"input_tokens": len(raw) // 4}))
        body = json.loads(raw)
        runtime: Runtime = "claude" if "/messages" in self.path else "codex"
        seen = Seen(_role(body), runtime, self.headers, body, len(raw))
        reply = self.models.reply_to(seen)
        if isinstance(reply, Hang):
            self.models.closing.wait()
            return None
        if isinstance(reply, Refuse):
            error = json.dumps({"type": "error", "error": reply.error})
            return self._send(reply.status, "application/json", error, reply.headers)
        events = (_anthropic if runtime == "claude" else _openai)(reply, seen.model)
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return self._send(200, "text/event-stream", stream)

    def _send(self, status: int, kind: str, text: str, headers: Mapping[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(text.encode()), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # a CLI that was stopped mid-request
            self.close_connection = True

    def log_message(self, *_: Any) -> None:
        pass


def _role(body: Json) -> Role:
    """The answer's schema says who is asking."""
    schemas = [tool["input_schema"] for tool in body.get("tools", []) if tool.get("name") == "StructuredOutput"]
    schemas.append((body.get("text") or {}).get("format", {}).get("schema", {}))
    keys = {key for schema in schemas for key in schema.get("properties", {})}
    roles: dict[str, Role] = {"verdict": "reviewer", "action": "assistant", "question": "implementer"}
    return next((role for key, role in roles.items() if key in keys), "summariser")


def _anthropic(reply: Run | Write | Tool | Say | Json, model: str) -> list[Json]:
    match reply:
        case Run(command):
            reply = Tool("Bash", {"command": command})
        case Write(path, text):
            reply = Tool("Write", {"file_path": path, "content": text})
        case dict():
            reply = Tool("StructuredOutput", reply)
    if isinstance(reply, Tool):
        block: Json = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply.name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}, "end_turn"
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _openai(reply: Run | Write | Tool | Say | Json, model: str) -> list[Json]:
    match reply:
        case Write(path, text):
            quoted = shlex.quote(path)
            reply = Run(f'mkdir -p "$(dirname {quoted})" && printf %s {shlex.quote(text)} > {quoted}')
        case dict():
            reply = Say(json.dumps(reply))
        case Tool():
            raise ValueError("Tool is for Claude Code; script Codex with Run")
    name = uuid.uuid4().hex
    if isinstance(reply, Run):
        code = f"text(await tools.exec_command({json.dumps({'cmd': reply.command})}))"
        item: Json = {"type": "custom_tool_call", "call_id": f"call_{name}", "name": "exec", "input": code}
    else:
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": content}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    response = {"id": f"resp_{name}", "model": model}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
