"""`@sandboxed` runs a test, fixtures and all, in network, PID and mount namespaces of its own.

Whatever enters the isolated workspace needs that: it adds users, loads firewall rules and ends processes by uid.
Inside, only loopback is up, the temporary folders are empty, and any uid can run this Python and the agents' CLIs.
A whole file is covered by `pytestmark = sandboxed`. This module is a pytest plugin, named in pyproject.toml.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.openapi import descriptions

sandboxed = pytest.mark.sandboxed

ROOT = Path(__file__).resolve().parents[2]
INSIDE = "CCX_LOOP_TEST_IS_SANDBOXED"
UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
REAPER = ["sh", "-c", '"$@"; exit $?', "sh"]  # as PID 1, a shell collects orphans
EMPTIED = [Path(name) for name in ("/tmp", "/var/tmp", "/dev/shm", "/var/lib/ccx-loop")]
COPIED = [Path("/etc", name) for name in ("passwd", "group", "hosts")]
SECONDS = 600


def pytest_configure(config):
    config.addinivalue_line("markers", "sandboxed: needs root, and runs in namespaces of its own")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("sandboxed") and INSIDE not in os.environ:
            item.setup = lambda: None
            item.runtest = functools.partial(_run_inside, item.nodeid)


@pytest.fixture(autouse=INSIDE in os.environ)
def _tmp_path_is_open_to_all(tmp_path):
    """As a runner's folders are. Otherwise pytest's own modes would do the sandbox's work."""
    for folder in (tmp_path, tmp_path.parent):
        folder.chmod(0o755)


@functools.cache
def obstacle():
    if os.geteuid():
        return "the sandbox needs root"
    if missing := [name for name in ("unshare", "ip", "nft") if not shutil.which(name)]:
        return f"the sandbox's tests need {', '.join(missing)}"
    tried = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    return f"namespaces are not allowed here: {tried.stderr}" if tried.returncode else None


def _run_inside(test):
    if obstacle():
        pytest.skip(obstacle())
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {INSIDE: "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TMPDIR": "/tmp", "PYTHONPATH": str(ROOT / "tests")}
    argv = [*UNSHARE, *REAPER, sys.executable, "-m", __name__, test]
    done = subprocess.run(
        argv, cwd=ROOT, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", timeout=SECONDS
    )
    if done.returncode:
        pytest.fail(done.stdout, pytrace=False)
    if skipped := re.search(r"^SKIPPED \S+ \S+ (.*)", done.stdout, re.MULTILINE):
        pytest.skip(skipped[1])
    print(done.stdout)


def furnish():
    """Covers shared and closed folders with empty ones, then puts back what the tests need."""
    needed = {Path(sys.base_prefix).resolve(), Path(sys.prefix).resolve(), *filter(Path.exists, ROOT.iterdir())}
    needed.update(filter(None, [descriptions()]))
    closed = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 0o001}
    covered = sorted({*EMPTIED, *closed})
    kept = {path: os.open(path, os.O_PATH) for path in sorted(needed) if set(covered) & set(path.parents)}
    os.umask(0o022)
    for folder in covered:
        folder.mkdir(parents=True, exist_ok=True)
        mode = "1777" if folder.stat().st_mode & 0o002 else "755"
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"mode={mode}", "tmpfs", folder], check=True)
    for path, handle in kept.items():
        source = Path(f"/proc/{os.getpid()}/fd/{handle}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(exist_ok=True) if source.is_dir() else path.touch()
        subprocess.run(["mount", "--no-canonicalize", "--bind", source, path], check=True)
    for file in COPIED:
        copy = shutil.copy(file, "/tmp")
        subprocess.run(["mount", "--bind", copy, file], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.chdir(ROOT)


if __name__ == "__main__":
    furnish()
    sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "--basetemp=/tmp/test", sys.argv[1]]))
