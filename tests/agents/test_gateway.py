"""The gateway between a client with a dummy key and a provider that the test plays."""

import contextlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from ccx_loop.agents.gateway import Gateway
from ccx_loop.agents.model_calls import NotAModelCall, model_of
from ccx_loop.errors import Fault, Stopped
from ccx_loop.settings import Settings

KEY = "sk-made-up-real-key"
MODEL = "a-model-without-a-price"  # $15 and $75 for a million tokens
CALL = {"model": MODEL, "messages": []}
START = {"type": "message_start", "message": {"usage": {"input_tokens": 600, "cache_read_input_tokens": 400}}}
WORDS = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "x" * 3000}}
END = [{"type": "message_delta", "delta": {}, "usage": {"output_tokens": 200}}, {"type": "message_stop"}]


class Provider(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(self)
        self.server.answer(self)

    def begin(self, status, kind, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, *events):
        self.begin(200, "text/event-stream")
        self.more(*events)

    def more(self, *events):
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def plain(self, status, body, **headers):
        self.begin(status, "application/json", **headers)
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests, server.answer = [], lambda reply: reply.stream(START, *END)
        server.url = f"http://127.0.0.1:{server.server_port}/company"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def gateway(provider):
    def gateway(**keys):
        unset = dict.fromkeys(["anthropic_api_key", "claude_code_oauth_token", "openai_api_key"])
        urls = {"anthropic_base_url": provider.url, "openai_base_url": f"{provider.url}/v1"}
        return Gateway(Settings(**unset | urls | (keys or {"anthropic_api_key": KEY, "openai_api_key": KEY})), stack)

    with contextlib.ExitStack() as stack:
        yield gateway


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False, verify=False, timeout=5) as client:
        yield client


def request(client, ticket, body=CALL):
    path = "/v1/messages?beta=true" if ticket.runtime == "claude" else "/responses"
    headers = {"Authorization": f"Bearer {ticket.dummy.value}", "anthropic-beta": "new", "x-forward-to": "elsewhere"}
    return client.build_request("POST", ticket.base_url + path, json=body, headers=headers)


@pytest.mark.parametrize(
    ("name", "runtime", "path", "sent"),
    [
        ("anthropic_api_key", "claude", "/company/v1/messages?beta=true", (KEY, None)),
        ("claude_code_oauth_token", "claude", "/company/v1/messages?beta=true", (None, f"Bearer {KEY}")),
        ("openai_api_key", "codex", "/company/v1/responses", (None, f"Bearer {KEY}")),
    ],
)
def test_the_dummy_stands_for_the_real_key_for_one_step(gateway, provider, client, name, runtime, path, sent):
    with gateway(**{name: KEY}).ticket(runtime, 1) as ticket:
        assert ticket.dummy.name == name.upper()
        assert client.send(request(client, ticket)).status_code == 200
        refused = client.send(request(client, ticket, CALL | {"tools": [{"type": "web_search"}]}))
        assert "forwards only model calls, not the provider's own tool 'web_search'" in refused.text
    assert client.send(request(client, ticket)).status_code == 401

    [seen] = provider.requests
    assert (seen.path, (seen.headers["x-api-key"], seen.headers["Authorization"])) == (path, sent)
    assert (seen.headers["anthropic-beta"], seen.headers["x-forward-to"]) == ("new", None)


def test_events_arrive_as_they_are_sent(gateway, provider, client):
    arrived = threading.Event()
    provider.answer = lambda reply: (reply.stream(START), arrived.wait(10), reply.more(*END))
    with gateway().ticket("claude", 1) as ticket:
        lines = client.send(request(client, ticket), stream=True).iter_lines()
        assert "message_start" in next(lines)
        arrived.set()
        assert "message_stop" in "".join(lines)


OPENAI_USAGE = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400}, "output_tokens": 200}
ANTHROPIC_USAGE = {"input_tokens": 500, "cache_creation_input_tokens": 100, "cache_read_input_tokens": 400}


@pytest.mark.parametrize(
    ("answer", "tokens"),
    [
        (lambda reply: reply.stream(START, WORDS, *END), (1000, 400, 200)),
        (
            lambda reply: reply.stream({"type": "response.completed", "response": {"usage": OPENAI_USAGE}}),
            (1000, 400, 200),
        ),
        (lambda reply: reply.plain(200, {"usage": ANTHROPIC_USAGE | {"output_tokens": 200}}), (1000, 400, 200)),
        (lambda reply: reply.stream(START, WORDS), (1000, 400, 1000)),
        (lambda reply: reply.stream({"type": "response.output_text.delta", "delta": "x" * 300}), (16, 0, 100)),
        (lambda reply: reply.stream({"type": "error"}), (0, 0, 0)),
        (lambda reply: reply.plain(500, {}), (0, 0, 0)),
    ],
    ids=["anthropic", "openai", "plain", "cut off", "cut off before any count", "error in the stream", "error"],
)
def test_every_response_is_metered(gateway, provider, client, answer, tokens):
    provider.answer = answer
    with gateway().ticket("claude", 1) as ticket:
        client.send(request(client, ticket))
    usage = ticket.usage()
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == tokens
    assert usage.cost_usd == pytest.approx((tokens[0] * 15 + tokens[2] * 75) / 1e6)


def test_calls_made_all_at_once_do_not_get_past_the_cap(gateway, provider, client):
    with pytest.raises(Stopped, match="MAX_COST_USD") as raised, gateway().ticket("claude", 0.05) as ticket:
        with ThreadPoolExecutor(8) as pool:
            statuses = sorted(pool.map(lambda _: client.send(request(client, ticket)).status_code, range(8)))
        raise Fault("The CLI failed.", "Read its log.")
    assert (raised.value.kind, statuses) == ("cost", [200] * 2 + [400] * 6)
    assert ticket.usage().cost_usd == pytest.approx(0.06)


def test_a_providers_errors_pass_through_without_the_key(gateway, provider, client):
    with gateway().ticket("claude", 1) as ticket:
        provider.answer = lambda reply: reply.plain(429, {"error": "slow down"}, **{"Retry-After": "7"})
        limited = client.send(request(client, ticket))
        assert (limited.status_code, limited.headers["Retry-After"], limited.json()) == (
            429,
            "7",
            {"error": "slow down"},
        )

        provider.answer = lambda reply: reply.plain(401, {"error": f"bad key {KEY}"}, Echo=KEY)
        refused = client.send(request(client, ticket))
        assert refused.json() == {"error": "bad key [secret]"}
        assert (refused.headers["Echo"], refused.headers["x-should-retry"]) == ("[secret]", "false")

        provider.answer = lambda reply: None
        assert "check the network and ANTHROPIC_BASE_URL" in client.send(request(client, ticket)).text


@pytest.mark.slow
def test_the_gateway_adds_under_five_milliseconds(gateway, client, provider):
    body = {"model": "claude-sonnet-4-5", "messages": [{"content": [{"type": "text", "text": "x" * 1000}]}] * 50}

    def quickest(call):
        times = []
        for _ in range(100):
            began = time.perf_counter()
            client.send(call)
            times.append(time.perf_counter() - began)
        return min(times)  # the others also measure whatever else the machine is doing

    with gateway().ticket("claude", 100) as ticket:
        added = quickest(request(client, ticket, body)) - quickest(
            client.build_request("POST", provider.url, json=body)
        )
    print(f"{added * 1000:.1f} ms")
    assert added < 0.005


def content(*blocks):
    return {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": list(blocks)}]}]}


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
        {"tools": [{"type": "code_execution_20250825"}]},
        {"tools": [{"type": "tool_search"}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}]},
        {"mcp_servers": [{"url": "https://other.test"}]},
        {"background": True},
        {"model": None},
        content({"type": "image", "source": {"type": "url", "url": "https://other.test"}}),
        content({"type": "input_image", "image_url": "https://other.test"}),
        content({"type": "input_file", "file_id": "file-1"}),
    ],
)
def test_what_would_make_the_provider_reach_out_is_refused(fields):
    with pytest.raises(NotAModelCall):
        model_of("claude", "/v1/messages", json.dumps(CALL | fields).encode())


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/files", json.dumps(CALL)),
        ("/v1/messages/../files", json.dumps(CALL)),
        ("/v1/responses", json.dumps(CALL)),
        ("/v1/messages", '{"model": "m", "tools": [{"type": "web_search"}], "tools": []}'),
        ("/v1/messages", "not JSON"),
    ],
)
def test_other_paths_and_unclear_bodies_are_refused(path, body):
    with pytest.raises(NotAModelCall):
        model_of("claude", path, body.encode())


def test_an_agents_own_tools_and_inline_images_are_not_mistaken_for_those():
    schema = {"properties": {"source": {"type": "url"}}}
    call = CALL | content({"image_url": "data:image/png;base64,"}, {"type": "tool_use", "input": {"file_id": "1"}})
    call["tools"] = [{"name": "Bash", "input_schema": schema}, {"type": "tool_search", "execution": "client"}]
    assert model_of("claude", "/v1/messages", json.dumps(call).encode()) == MODEL
