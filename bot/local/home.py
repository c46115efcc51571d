"""`.ccx-loop` at the repository's root: the lock, and a folder for each run."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from .. import debug_log
from ..errors import Mistake
from ..workspace.folder import RunFolder, writing
from ..workspace.secrets import Secrets


@contextlib.contextmanager
def locked_run_folder(root: Path, secrets: Secrets) -> Iterator[RunFolder]:
    home = root / ".ccx-loop"
    with writing(home):
        home.mkdir(exist_ok=True)
        lock = (home / "lock").open("w")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Mistake("Another ccx-loop is working in this tree.", "Wait for it, or use a git worktree.") from None
        folder = RunFolder(home, secrets)
        try:
            with debug_log.debug_log(folder.path, secrets.scrub_text):
                yield folder
        finally:
            _remove_if_nothing_ran(folder)


def _remove_if_nothing_ran(folder: RunFolder) -> None:
    always_there = {folder.patch, folder.path / debug_log.NAME}
    if folder.path.is_dir() and always_there.issuperset(folder.path.iterdir()):
        for file in always_there:
            file.unlink(missing_ok=True)
        folder.path.rmdir()
