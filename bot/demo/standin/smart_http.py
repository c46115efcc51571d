"""Git over HTTP, served by `git http-backend`."""

import re
import subprocess
from email.message import Message
from pathlib import Path

from .repository import git_env
from .site import ACTIONS_BOT, Site
from .state import Response

WORKFLOW_GUARD = r"""#!/bin/sh
while read -r old new ref; do
    case $new in *[!0]*) ;; *) continue ;; esac
    file=$(git log --format= --name-only "$new" --not --all -- .github/workflows | head -n 1)
    if [ -n "$file" ]; then
        echo "refusing to allow a GitHub App to create or update workflow \`$file\` without \`workflows\` permission"
        exit 1
    fi
done
"""


def install_workflow_guard(site: Site) -> None:
    hook = _app_hooks(site) / "pre-receive"
    hook.parent.mkdir()
    hook.write_text(WORKFLOW_GUARD)
    hook.chmod(0o755)


def ref_updates(body: bytes) -> dict[str, str]:
    """The commands that open a push: each ref, with its new commit."""
    updates = {}
    while length := int(body[:4] or b"0", 16):
        words, body = body[4:length].partition(b"\0")[0].decode().split(), body[length:]
        if words[0] != "shallow":
            updates[words[2]] = words[1]
    return updates


def serve(site: Site, login: str, method: str, path: str, query: str, headers: Message, body: bytes) -> Response:
    config = {"uploadpack.allowAnySHA1InWant": "true", "uploadpack.allowFilter": "true", "receive.autogc": "false"}
    if login == ACTIONS_BOT:
        config["core.hooksPath"] = str(_app_hooks(site))
    env = git_env() | {
        "GIT_PROJECT_ROOT": str(site.folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
        "REMOTE_USER": login,
        "REQUEST_METHOD": method,
        "PATH_INFO": path,
        "QUERY_STRING": query,
        "CONTENT_TYPE": headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(body)),
    }
    options = [word for key, value in config.items() for word in ("-c", f"{key}={value}")]
    # A session of its own lets the bot save its work after a terminal's Ctrl-C.
    done = subprocess.run(
        ["git", *options, "http-backend"], input=body, env=env, capture_output=True, start_new_session=True
    )
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
    if path.endswith("/git-receive-pack") and (reason := re.search(rb"refusing to allow a GitHub App.*", content)):
        content = _rejection(list(ref_updates(body)), reason[0])
    return Response(int(fields.pop("Status", "200")[:3]), content, fields)


def _app_hooks(site: Site) -> Path:
    return site.folder / "app-hooks"


def _rejection(refs: list[str], reason: bytes) -> bytes:
    """GitHub gives the reason as each ref's status, where a hook can only say that it declined."""
    report = _packet(b"unpack ok\n") + b"".join(_packet(b"ng %s %s\n" % (ref.encode(), reason)) for ref in refs)
    return _packet(b"\1" + report + b"0000") + b"0000"


def _packet(content: bytes) -> bytes:
    return b"%04x%s" % (len(content) + 4, content)
