"""Removing, listing and copying what an agent or a build has had its hands on. No link is ever followed."""

import logging
import os
import stat
import subprocess
from collections.abc import Collection
from pathlib import Path

from ...errors import Fault
from ..git import path_list

log = logging.getLogger(__name__)

Signature = tuple[int, ...]  # begins with the mode


def run_tool(*argv: str | Path, stdin: bytes = b"", cwd: Path | None = None) -> None:
    done = subprocess.run(argv, input=stdin, cwd=cwd, env={}, capture_output=True, start_new_session=True)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-300:]
        raise Fault(f"The job's files could not be arranged: {said}.", "Check that the disk has room.")


def remove(*paths: Path) -> None:
    """`rm`, unlike Python's own, copes with any depth. Without root, a closed folder must be opened first."""
    if present := [str(path) for path in paths if os.path.lexists(path)]:
        opening = 'find "$@" -type d ! -perm -700 -exec chmod u+rwx {} ";"'
        script = f'rm -rf -- "$@" 2>/dev/null || {{ {opening}; rm -rf -- "$@"; }}'
        run_tool("xargs", "-0", "sh", "-c", script, "sh", stdin=path_list(present))


def listing(root: Path, start: str = "") -> dict[str, Signature]:
    """All that lies below `root / start`, by its path from `root`. A folder comes before what it holds."""
    found = {}
    pending = [f"{start}/" if start else ""]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(f"{root}/{folder}") as entries:
                for entry in entries:
                    found[folder + entry.name] = signature = _signature(entry.stat(follow_symlinks=False))
                    if stat.S_ISDIR(signature[0]):
                        pending.append(f"{folder}{entry.name}/")
        except OSError as error:
            log.debug("Could not list %s in %s: %s", folder, root, error)
    return found


class Mirror:
    """Keeps a folder a copy of another. It copies only what either side has changed since the last time."""

    def __init__(self, owner: int | None) -> None:
        self._owner = owner
        self._copied: dict[str, tuple[Signature, Signature]] = {}  # of the original, and of the copy

    def update(self, source: Path, target: Path) -> None:
        wanted = listing(source)
        kept = {""}
        stale = []
        for path, signature in listing(target).items():
            if _parent(path) in kept:
                if self._copied.get(path) == (wanted.get(path), signature):
                    kept.add(path)
                else:
                    stale.append(target / path)
        self._copied = {path: self._copied[path] for path in kept if path}
        remove(*stale)
        missing = [path for path in wanted if path not in kept]
        self._copy([path for path in missing if _parent(path) in kept], source, target)
        if self._owner is not None:
            for path in missing:
                os.lchown(f"{target}/{path}", self._owner, self._owner)
        for path in missing:
            self._copied[path] = (wanted[path], _signature(os.lstat(f"{target}/{path}")))

    def _copy(self, paths: Collection[str], source: Path, target: Path) -> None:
        if paths:
            copy = ["cp", "-PR", "--preserve=mode,timestamps,links", "--reflink=auto", "--parents", "-t", str(target)]
            run_tool("xargs", "-0", *copy, "--", stdin=path_list(list(paths)), cwd=source)


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _signature(found: os.stat_result) -> Signature:
    """Nobody but root can set a ctime back. An open folder's entries speak for themselves."""
    if stat.S_ISDIR(found.st_mode) and found.st_mode & stat.S_IWUSR:
        return (found.st_mode,)
    return found.st_mode, found.st_ctime_ns, found.st_ino, found.st_size
