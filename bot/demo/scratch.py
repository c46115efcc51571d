"""`ccx-loop action` without root: the same GitHub side, wired to an in-place workspace on a scratch clone."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..core.builds import Build
from ..core.model import Role
from ..errors import StopSwitch
from ..github.main import run_action
from ..settings import Settings
from ..workspace import AgentEnvironment
from ..workspace.builds import Builder
from ..workspace.folder import RunFolder
from ..workspace.git import Git
from ..workspace.in_place import InPlace
from ..workspace.origin import Origin


class ScratchClone(InPlace):
    """Nobody's work is in it, so it checks out whatever commit a run starts from."""

    _holding = ""

    def build(self, commit: str) -> Build:
        self._hold(commit)
        return super().build(commit)

    @contextlib.contextmanager
    def agent_environment(self, role: Role, commit: str) -> Iterator[AgentEnvironment]:
        self._hold(commit)
        with super().agent_environment(role, commit) as environment:
            yield environment

    def _hold(self, commit: str) -> None:
        if commit != self._holding:
            self.tree.checkout(commit)
            self.git.run("update-ref", "--no-deref", "HEAD", commit)
            self.git.run("read-tree", commit)
            self._holding = commit


@contextlib.contextmanager
def scratch_clone(settings: Settings, builder: Builder, folder: RunFolder, origin: Origin) -> Iterator[ScratchClone]:
    with tempfile.TemporaryDirectory() as place:
        git = Git(Path(place) / ".git", origin.git_env, origin.git_config, cwd=Path(place))
        git.using(GIT_WORK_TREE=place).run("init", "--quiet")
        with ScratchClone(settings, builder, folder, git) as workspace:
            yield workspace


if __name__ == "__main__":
    sys.exit(run_action({}, StopSwitch().on_signals(), scratch_clone, settle="--settle" in sys.argv))
