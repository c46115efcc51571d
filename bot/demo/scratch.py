"""`ccx-loop action` without root: the same GitHub side, wired to an in-place workspace on a scratch clone."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import Halt
from ..github.action import run_action
from ..record import Build, Role, Runtime
from ..settings import Settings
from ..workspace.folder import RunFolder
from ..workspace.git import Git
from ..workspace.in_place import InPlace
from ..workspace.origin import Origin
from ..workspace.process import Runner
from ..workspace.seat import Seat


class ScratchClone(InPlace):
    """Nobody's work is in it, so it checks out whatever commit a run starts from."""

    _holding = ""

    def verify(self, commit: str) -> Build:
        self._hold(commit)
        return super().verify(commit)

    @contextlib.contextmanager
    def seat(self, role: Role, runtime: Runtime, commit: str, budget_usd: float) -> Iterator[Seat]:
        self._hold(commit)
        with super().seat(role, runtime, commit, budget_usd) as seat:
            yield seat

    def _hold(self, commit: str) -> None:
        if commit != self._holding:
            self.tree.checkout(commit)
            self.git.run("update-ref", "--no-deref", "HEAD", commit)
            self.git.run("read-tree", commit)
            self._holding = commit


@contextlib.contextmanager
def scratch_clone(settings: Settings, runner: Runner, folder: RunFolder, origin: Origin) -> Iterator[ScratchClone]:
    with tempfile.TemporaryDirectory() as place:
        git = Git(Path(place) / ".git", origin.git_env, origin.git_config, cwd=Path(place))
        git.using(GIT_WORK_TREE=place).run("init", "--quiet")
        with ScratchClone(settings, runner, folder, git) as workspace:
            yield workspace


if __name__ == "__main__":
    sys.exit(run_action({}, Halt().on_signals(), scratch_clone, settle="--settle" in sys.argv))
