"""A package registry of the tests' own, stocked with real packages by the ordinary clients."""

import json
import platform
import re
import sys
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler
from socketserver import ThreadingTCPServer

from .engine import output
from .stories import HOST

BUN = "1.3.5"
PORT = 8080
URL = f"http://{HOST}:{PORT}"


def stock(folder):
    folder.mkdir()
    machine = {"x86_64": "x64"}.get(platform.machine(), platform.machine())
    for package in ("is-number@7.0.0", f"bun@{BUN}", f"@oven/bun-linux-{machine}@{BUN}"):
        _stock_npm(folder, package)
    _stock_python(folder, "inflection==0.5.1", "pytest", "colorama>=0.4", "setuptools", "wheel", "uv", "poetry")


def _stock_python(folder, *requirements):
    output(sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--dest", folder, *requirements)
    for wheel in folder.glob("*.whl"):
        project = folder / "simple" / re.sub(r"[_.]+", "-", wheel.name.split("-")[0]).lower()
        project.mkdir(parents=True, exist_ok=True)
        wheel.rename(project / wheel.name)


def _stock_npm(folder, package):
    """One version of a package, without its dependencies."""
    (packed,) = json.loads(output("npm", "pack", "--json", package, cwd=folder))
    with tarfile.open(folder / packed["filename"]) as archive:
        manifest = json.load(archive.extractfile(f"{archive.getnames()[0].split('/')[0]}/package.json"))
    manifest["dist"] = {"tarball": f"{URL}/{packed['filename']}", "integrity": packed["integrity"]}
    index = {"name": packed["name"], "dist-tags": {"latest": packed["version"]}}
    (folder / packed["name"]).parent.mkdir(exist_ok=True)
    (folder / packed["name"]).write_text(json.dumps(index | {"versions": {packed["version"]: manifest}}))


@contextmanager
def serving(folder):
    """Yields the list of the paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    class Server(ThreadingTCPServer):
        allow_reuse_address = True
        request_queue_size = 64

    with Server((HOST, PORT), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield asked
        finally:
            server.shutdown()
