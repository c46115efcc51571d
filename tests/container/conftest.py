import ctypes
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from ccx_loop.onboard.examples import PLACEHOLDER
from support.github import GitHub
from support.models import ScriptedModels

from . import engine, toolcache
from .runner import UID, Runner
from .samples import ACTION
from .stories import HOST

CLONE_NEWNET = 0x40000000


@pytest.fixture(scope="session")
def scratch():
    """Unlike pytest's own folders, one that the runner's user may enter."""
    if reason := engine.obstacle("act", "docker", "ip", "iptables", "node", "npm", "go", "javac"):
        pytest.skip(reason)
    engine.CACHE.mkdir(exist_ok=True)
    with (engine.CACHE / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=engine.CACHE) as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two runs at once would see each other's containers
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def action(scratch):
    folder = engine.copy_action(scratch / "action")
    engine.build(folder)
    return folder


@pytest.fixture(scope="session")
def actions(scratch, action):
    return toolcache.write_stand_ins(scratch) | {PLACEHOLDER: action, ACTION: action}


@pytest.fixture(scope="session")
def tool_cache(scratch):
    cache = scratch / "act/tool_cache"  # where act expects it, beside its jobs' folders
    toolcache.fill(cache)
    engine.output("chown", "-hR", f"{UID}:{UID}", cache.parent)
    return cache


@pytest.fixture
def network(scratch):
    """Moves this thread, and so all that it starts, to a network with one host and no way out."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as outside:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip(f"network namespaces are not allowed here: {os.strerror(ctypes.get_errno())}")
        try:
            engine.output("ip", "link", "set", "lo", "up")
            engine.output("ip", "address", "add", f"{HOST}/32", "dev", "lo")
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def github(network, tmp_path):
    with GitHub(tmp_path / "github", host=HOST, api_prefix="/api") as github:
        yield github


@pytest.fixture
def models(network):
    with ScriptedModels(HOST) as models:
        yield models
    assert not models.unscripted


@pytest.fixture
def runner(scratch, tool_cache, actions, github, models):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    folder.chmod(0o755)
    with engine.daemon(folder / "docker.sock", UID):
        runner = Runner(folder, folder / "docker.sock", tool_cache, actions, github, models)
        yield runner
        runner.close()
    shutil.rmtree(folder)
