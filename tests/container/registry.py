"""A package registry of the tests' own, stocked with real packages by the ordinary clients."""

import json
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

PORT = 8080
URL = f"http://{HOST}:{PORT}"


def stock_python(folder, *requirements):
    output(sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--dest", folder, *requirements)
    for wheel in folder.glob("*.whl"):
        project = folder / "simple" / re.sub(r"[_.]+", "-", wheel.name.split("-")[0]).lower()
        project.mkdir(parents=True, exist_ok=True)
        wheel.rename(project / wheel.name)


def stock_npm(folder, package):
    """One version of a package that has no dependencies."""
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

    with ThreadingTCPServer((HOST, PORT), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield asked
        finally:
            server.shutdown()
