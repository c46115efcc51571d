"""The isolated workspace on its own, with a shell in the place of each agent."""

import contextlib
import ctypes
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ccx_loop.errors import StopSwitch
from ccx_loop.settings import Settings
from ccx_loop.workspace import Background
from ccx_loop.workspace.builds import Builder
from ccx_loop.workspace.folder import RunFolder
from ccx_loop.workspace.isolated import Isolated
from ccx_loop.workspace.origin import Origin
from ccx_loop.workspace.process import Processes
from ccx_loop.workspace.secrets import Secrets
from support.github import GitHub

CLONE_NEWNET = 0x40000000


class Box:
    """One job's workspace, with the default branch fetched."""

    def __init__(self, hub, folder, stack, settings):
        keys = {"anthropic_api_key": "sk-ant-made-up-key", "github_token": hub.token}
        settings = Settings(**keys | settings)
        secrets = Secrets(settings.secret_values())
        self.folder, self.processes = RunFolder(folder, secrets), Processes(StopSwitch(), secrets)
        origin = Origin(hub.server_url, hub.repository, hub.token)
        self.workspace = stack.enter_context(
            Isolated(settings, Builder(settings, self.processes, self.folder), self.folder, origin)
        )
        self.git, self.left_out = self.workspace.git, []
        self.git.run("fetch", "--depth=1", "--tags", "origin", hub.default_branch)
        self.base = self.head = hub.repo.tip(hub.default_branch)
        self.workspace.begin(Background(self.base))

    def run(self, role, script):
        with self.workspace.agent_environment(role, self.head) as environment:
            ended = self.processes.run(
                ["bash", "-c", script], environment.shell, log=self.folder.new_log(role), timeout=30
            )
        return ended.excerpt.strip()

    def implement(self, script):
        """A turn of the implementer. Returns the files that it changed."""
        said = self.run("implementer", f"set -e; {script}; echo done")
        assert said.endswith("done"), said
        snapshot = self.workspace.snapshot([], "")
        self.left_out += [file.path for file in snapshot.left_out]
        before, self.head = self.head, self.git.commit(snapshot.tree, self.head, "A turn")
        return sorted(change.path for change in self.git.changes(before, self.head))


@pytest.fixture
def hub(tmp_path):
    with GitHub(tmp_path / "hub") as hub:
        hub.commit({"app.txt": "one\n"})
        yield hub


@pytest.fixture
def open_box(hub, tmp_path):
    with contextlib.ExitStack() as stack:

        def open_box(**settings):
            return Box(hub, tmp_path / "runs", stack, settings)

        open_box.close_all = stack.close
        yield open_box


class _Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        body = f"hello from {self.headers['Host']}\n".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        """As a company's proxy: agrees, then answers in the place of the host."""
        self.server.requests.append(self)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.close_connection = False

    def log_message(self, *_):
        pass


@pytest.fixture
def outside():
    """A web server in a second network namespace, at the far end of the test's only link.

    `registry.test` and `other.test` have an address that counts as public there, and `internal.test` a private one.
    """

    def ip(*commands):
        subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def far_end():
        assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0  # this thread alone
        ip(f"link add far type veth peer name near netns {os.getpid()}", "link set far up")
        ip("addr add 11.0.0.2/24 dev far", "addr add 10.0.0.2/24 dev far")
        return ThreadingHTTPServer(("0.0.0.0", 80), _Greeter, bind_and_activate=False)

    assert os.getpid() < 100, "only for @sandboxed tests"
    with ThreadPoolExecutor(1) as pool, pool.submit(far_end).result() as server:
        ip("link set near up", "addr add 11.0.0.1/24 dev near", "addr add 10.0.0.1/24 dev near")
        with Path("/etc/hosts").open("a") as hosts:
            hosts.write("\n11.0.0.2 registry.test other.test\n10.0.0.2 internal.test\n")
        server.socket.bind(server.server_address)
        server.server_activate()
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
