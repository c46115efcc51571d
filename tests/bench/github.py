"""API calls for the two-round story, an event that is not for the bot, and the gateway."""

import tempfile
from pathlib import Path
from statistics import median

import httpx

from ccx_loop.agents.credentials import Key
from ccx_loop.agents.gateway import Gateway
from ccx_loop.agents.providers import MESSAGES
from ccx_loop.workspace.secrets import Secrets
from support.github import GitHub
from support.models import ScriptedModels
from support.script import two_rounds
from support.site import Site

from . import seconds

REQUEST = {"model": "claude-opus-5-6", "stream": True, "messages": [{"role": "user", "content": "x" * 20_000}]}


def measure():
    with tempfile.TemporaryDirectory() as folder, GitHub(Path(folder, "hub")) as hub, ScriptedModels() as models:
        site = Site(Path(folder), hub, models)
        two_rounds(models)
        # Slow steps give each its own edit of the status comment, as real ones do.
        assert site.label(SUMMARY_MODEL=None, VERIFY_CMD="sleep 0.5").outcome == "passed"
        calls = sum(call.kind != "push" for call in hub.calls)
        yield "GitHub API calls for the two-round story", "at most 30", f"{calls}, and {len(hub.calls) - calls} pushes"

        site.isolated = True  # the real command; it leaves before it needs root
        waits = [seconds(site.start(hub.comment(site.issue, "A remark.")).process.wait) for _ in range(11)]
        yield "an event that is not for the bot", "under 1 s", f"{median(waits):.2f} s"
    yield "gateway, added to each request", "under 5 ms", f"{_gateway_delay() * 1000:.1f} ms"


def _gateway_delay():
    key = Key("ANTHROPIC_API_KEY", "sk-ant-made-up-key", ("x-api-key",))
    with (
        ScriptedModels() as models,
        Gateway(models.url, MESSAGES, key, 1000, Secrets()) as gateway,
        httpx.Client(trust_env=False) as client,
    ):

        def call(url):
            headers = {"x-api-key": gateway.ticket}
            return seconds(lambda: client.post(f"{url}/v1/messages", json=REQUEST, headers=headers).raise_for_status())

        return median(call(gateway.url) - call(models.url) for _ in range(200))
