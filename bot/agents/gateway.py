"""Stands between the CLIs and the providers: it holds the keys, counts the cost and enforces the cap."""

import contextlib
import functools
import json
import secrets
import threading
from collections.abc import Iterator
from typing import Any

import httpx

from ..core.calls import Usage
from ..core.model import Runtime
from ..errors import Fault, Stopped
from ..settings import KEY_NAMES, Credential, Settings
from ..workspace.loopback import HOP_BY_HOP, Handler, serving
from ..workspace.secrets import known_secrets
from .meter import Meter
from .model_calls import COUNT_TOKENS, NotAModelCall, model_of

PROVIDERS: dict[Runtime, str] = {"claude": "https://api.anthropic.com", "codex": "https://api.openai.com/v1"}
BASE_PATHS: dict[Runtime, str] = {"claude": "", "codex": "/v1"}
# By prefix. Others stay behind, since some company gateways let a header choose where the key is sent.
REQUEST_HEADERS = (
    *("accept", "content-type", "user-agent", "anthropic-", "x-app", "x-claude-", "x-stainless-"),
    *("openai-beta", "originator", "session", "thread", "version", "x-client-request-id", "x-codex-", "x-openai-"),
)
NOT_RELAYED = HOP_BY_HOP | {"content-length", "content-encoding", "set-cookie"}
LARGEST_REQUEST = 64 << 20
TIMEOUT = httpx.Timeout(600, connect=15)
TURN_SECONDS = 60


class Ticket:
    """One step's right to call one provider."""

    def __init__(self, runtime: Runtime, real: Credential, budget_usd: float, port: int) -> None:
        self.runtime, self.real = runtime, real
        self.dummy = Credential(real.name, f"ccx-loop-dummy-{secrets.token_hex(16)}")
        self.base_url = f"http://127.0.0.1:{port}{BASE_PATHS[runtime]}"
        self.refused = self.expired = False
        self._budget_usd = budget_usd
        self._meters: list[Meter] = []
        self._queue = threading.Lock()

    def usage(self) -> Usage:
        return sum((meter.usage for meter in list(self._meters)), Usage())

    def admit(self, meter: Meter) -> bool:
        """One call at a time, or many at once would all pass the cap. A stalled one is not waited for long."""
        with self._queue:
            if self._meters:
                self._meters[-1].over.wait(TURN_SECONDS)
            self.refused = sum(earlier.usage.cost_usd for earlier in self._meters) >= self._budget_usd
            if admitted := not (self.refused or self.expired):
                self._meters.append(meter)
            return admitted


class Gateway:
    def __init__(self, settings: Settings, stack: contextlib.ExitStack) -> None:
        self.settings = settings
        self.secrets = known_secrets(settings)
        self.tickets: dict[str, Ticket] = {}
        self.client = stack.enter_context(httpx.Client(timeout=TIMEOUT))
        self._port = stack.enter_context(serving(functools.partial(_Handler, self)))

    @contextlib.contextmanager
    def ticket(self, runtime: Runtime, budget_usd: float) -> Iterator[Ticket]:
        real = self.settings.credential(runtime)
        if not real:
            raise Fault(f"{KEY_NAMES[runtime]} is empty.", "Add that secret and pass it to the Action.")
        ticket = Ticket(runtime, real, budget_usd, self._port)
        self.tickets[ticket.dummy.value] = ticket
        try:
            yield ticket
        except Fault:
            if not ticket.refused:  # otherwise the CLI failed only because it was refused
                raise
        finally:
            ticket.expired = True
            del self.tickets[ticket.dummy.value]
        if ticket.refused:
            raise Stopped("cost", f"The agents reached MAX_COST_USD, which is {self.settings.max_cost_usd:g}.")


class _Handler(Handler):
    def __init__(self, gateway: Gateway, *args: Any) -> None:
        self._gateway = gateway
        super().__init__(*args)

    def do_POST(self) -> None:
        if self.body_length is None or self.body_length > LARGEST_REQUEST:
            return self._decline(413, "needs a Content-Length of at most 64 MB")
        body = self.rfile.read(self.body_length)
        shown = self.headers.get("x-api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        ticket = self._gateway.tickets.get(shown)
        if not ticket:
            return self._decline(401, "does not know this key, which was valid for one step only")
        try:
            meter = Meter(model_of(ticket.runtime, self.path, body), len(body))
        except NotAModelCall as objection:
            return self._decline(400, f"forwards only model calls, not {objection}")
        # At a 400 both CLIs quit at once, where they would retry most other refusals.
        if not self.path.startswith(COUNT_TOKENS) and not ticket.admit(meter):
            return self._decline(400, "has stopped: MAX_COST_USD is spent")
        try:
            return self._forward(ticket, body, meter)
        finally:
            meter.over.set()

    def _forward(self, ticket: Ticket, body: bytes, meter: Meter) -> None:
        client = self._gateway.client
        provider = self._gateway.settings.base_url(ticket.runtime) or PROVIDERS[ticket.runtime]
        url = provider + self.path.removeprefix(BASE_PATHS[ticket.runtime])
        try:
            response = client.send(
                client.build_request("POST", url, headers=self._headers(ticket), content=body), stream=True
            )
        except httpx.HTTPError as error:
            setting = "ANTHROPIC_BASE_URL" if ticket.runtime == "claude" else "OPENAI_BASE_URL"
            return self._decline(502, f"could not reach the provider ({error!r}); check the network and {setting}")
        with contextlib.closing(response):
            if response.is_success:
                meter.accept()
            try:
                return self._relay(response, ticket, meter)
            except httpx.HTTPError:
                self.close_connection = True  # without the last chunk, so the CLI sees the cut too

    def _headers(self, ticket: Ticket) -> list[tuple[bytes, bytes]]:
        headers = {
            name.lower(): value for name, value in self.headers.items() if name.lower().startswith(REQUEST_HEADERS)
        }
        headers["accept-encoding"] = "identity"
        if ticket.real.name == "ANTHROPIC_API_KEY":
            headers["x-api-key"] = ticket.real.value
        else:
            headers["authorization"] = f"Bearer {ticket.real.value}"
        return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]

    def _relay(self, response: httpx.Response, ticket: Ticket, meter: Meter) -> None:
        secrets = self._gateway.secrets
        self.send_response_only(response.status_code)
        final = {"x-should-retry": "false"} if response.status_code == 401 else {}
        for name, value in (dict(response.headers) | final).items():
            if name not in NOT_RELAYED:
                self.send_header(name, secrets.scrub(value.encode()).decode("latin-1"))
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in _metered(response, meter):
            if ticket.expired:
                self.close_connection = True
                return
            if scrubbed := secrets.scrub(piece):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(scrubbed), scrubbed))
        self.wfile.write(b"0\r\n\r\n")

    def _decline(self, status: int, why: str) -> None:
        kind = "api_error" if status >= 500 else "invalid_request_error"
        message = self._gateway.secrets.scrub_text(f"The ccx-loop gateway {why}.")
        self.refuse(
            status, json.dumps({"type": "error", "error": {"type": kind, "message": message}}), "application/json"
        )


def _metered(response: httpx.Response, meter: Meter) -> Iterator[bytes]:
    """Whole lines as they come: a client can use no less, and a key cannot slip through in halves."""
    if "json" in response.headers.get("content-type", ""):
        meter.read(response.read())
        yield response.content
        return
    partial = b""
    for chunk in response.iter_bytes():
        lines, newline, partial = (partial + chunk).rpartition(b"\n")
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                meter.read(line.removeprefix(b"data:"))
        yield lines + newline
    yield partial
