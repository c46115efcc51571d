import ctypes
import fcntl
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from ccx_loop.onboard.examples import PLACEHOLDER
from support import openapi
from support.github import GitHub
from support.models import ScriptedModels

from . import engine, registry, toolcache
from .runner import UID, Runner
from .samples import ACTION
from .stories import HOST

CLONE_NEWNET = 0x40000000
OWN_NETWORK = Path("/proc/thread-self/ns/net")
STORE = engine.CACHE / "docker"
libc = ctypes.CDLL(None, use_errno=True)


@pytest.fixture(scope="session")
def scratch():
    """Unlike pytest's own folders, one that the runner's user may enter."""
    if reason := engine.obstacle("act", "ip", "iptables", "node", "npm", "go", "javac", "mvn", "gradle", "rustc"):
        pytest.skip(reason)
    engine.CACHE.mkdir(exist_ok=True)
    with (engine.CACHE / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=engine.CACHE) as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two daemons cannot share the store
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def action(scratch):
    return engine.copy_action(scratch / "action")


@pytest.fixture(scope="session")
def tool_cache(scratch):
    return scratch / "act/tool_cache"  # where act expects it, beside its jobs' folders


@pytest.fixture(scope="session")
def toolchains(scratch):
    return toolcache.install_the_rest(scratch / "toolchains")


@pytest.fixture(scope="session")
def image(scratch, action, tool_cache):
    """Fetches all that needs the machine's network. A job's own build then finds every layer cached."""

    def stock():
        toolcache.fill(tool_cache)
        engine.output("chown", "-hR", f"{UID}:{UID}", tool_cache.parent)
        registry.stock(scratch / "packages")

    with ThreadPoolExecutor() as pool, engine.daemon(STORE, engine.ON_THE_MACHINES_NETWORK) as docker:
        stocking = pool.submit(stock)
        docker.provide_base()
        docker.build(action)
        with_tree = docker.build(action, apt_packages="tree")
        stocking.result()
    return with_tree


@contextmanager
def back_outside_afterwards():
    with OWN_NETWORK.open() as outside:
        try:
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@pytest.fixture(scope="session")
def closed_network(scratch):
    """A network with one host and no way out."""
    with back_outside_afterwards():
        if libc.unshare(CLONE_NEWNET):
            pytest.skip(f"network namespaces are not allowed here: {os.strerror(ctypes.get_errno())}")
        engine.output("ip", "link", "set", "lo", "up")
        engine.output("ip", "address", "add", f"{HOST}/32", "dev", "lo")
        handle = OWN_NETWORK.open()
    with handle:
        yield handle


@contextmanager
def inside(network):
    """Moves this thread, and so all that it starts."""
    with back_outside_afterwards():
        assert libc.setns(network.fileno(), CLONE_NEWNET) == 0
        yield


@pytest.fixture(scope="session")
def docker(image, closed_network):
    with ExitStack() as stack:
        with inside(closed_network):
            client = stack.enter_context(engine.daemon(STORE))
        os.chown(client.socket, UID, UID)
        yield client


@pytest.fixture(scope="session")
def actions(scratch, action):
    return toolcache.write_stand_ins(scratch) | {PLACEHOLDER: action, ACTION: action}


@pytest.fixture
def network(docker, closed_network):
    with inside(closed_network):
        yield


@pytest.fixture
def github(network, tmp_path):
    with GitHub(tmp_path / "github", host=HOST, api_prefix="/api") as github:
        yield github
    assert openapi.problems(github.calls) == []


@pytest.fixture
def models(network):
    with ScriptedModels(HOST) as models:
        yield models
    assert not models.unscripted


@pytest.fixture
def downloads(scratch, network):
    with registry.serving(scratch / "packages") as asked:
        yield asked


@pytest.fixture
def runner(scratch, docker, tool_cache, toolchains, actions, github, models):
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        Path(folder).chmod(0o755)
        runner = Runner(Path(folder), docker, tool_cache, toolchains, actions, github, models)
        yield runner
        runner.close()
