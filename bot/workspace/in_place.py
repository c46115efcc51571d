"""The user's own tree, user and logins. Nothing is committed: snapshots are commits that no ref points to."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Self

from ..core.builds import Build
from ..core.files import LeftOut
from ..core.model import Role
from ..errors import Fault, Mistake, Stopped
from ..settings import Settings
from . import AgentEnvironment, Background, Snapshot
from .builds import Builder
from .folder import RunFolder
from .git import Git, path_list, paths_in, printable
from .process import Shell
from .tree import Tree

AGENTS_MOVE = "ccx-loop agent"  # how the reflog tells an agent's commits and switches from the user's


def find_repository(folder: Path) -> Git:
    if not shutil.which("git"):
        raise Mistake("git is not on PATH.", "Install it.")
    asked = ["git", "rev-parse", "--show-toplevel", "--absolute-git-dir"]
    found = subprocess.run(asked, cwd=folder, capture_output=True)
    if found.returncode:
        said = found.stderr.decode(errors="replace").partition("\n")[0]
        raise Mistake(f"This is not a git work tree ({said}).", "Change to your repository, or run `git init`.")
    top, git_dir = os.fsdecode(found.stdout).splitlines()
    return Git(Path(git_dir), os.environ, cwd=Path(top))


class InPlace:
    clean_trees = False
    confined = False

    def __init__(self, settings: Settings, builder: Builder, folder: RunFolder, git: Git) -> None:
        assert git.cwd
        self.git = git
        self._settings, self._folder = settings, folder
        self._builder = builder
        self._shell = Shell(git.cwd, os.environ)
        self._scratch = Path(tempfile.mkdtemp(prefix="ccx-loop-"))
        self._kept_out: list[str] = []
        self.tree = Tree(git, git.cwd, self._scratch / "index")
        # Remembered between runs, or what one run's build wrote would make the tree dirty for the next.
        self._byproducts = folder.path.parent / "byproducts"
        self._mend_own_folder()
        if self._byproducts.exists():
            self.tree.byproducts.update(paths_in(self._byproducts.read_bytes()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._scratch)

    def keep_out(self, file: Path) -> None:
        """The request file is never part of the change, and does not make the tree dirty."""
        if file.is_file() and file.resolve().is_relative_to(self.tree.path):
            self._kept_out.append(str(file.resolve().relative_to(self.tree.path)))
            self.tree.byproducts.update(self._kept_out)
            self._remember_byproducts()

    def note_ignored(self) -> None:
        """What git ignores as a change begins, a `.env` for one, stays out of it even if `.gitignore` is rewritten."""
        ignored = paths_in(self.git.run("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"))
        # Git also lists a folder that is not ignored itself, if all that is in it happens to be.
        asked = path_list([path for path in ignored if path.endswith("/")])
        folders = paths_in(
            self.git.using(GIT_LITERAL_PATHSPECS="0").attempt("check-ignore", "-z", "--stdin", stdin=asked).stdout
        )
        self.tree.byproducts = {path for path in (*self.tree.byproducts, *ignored) if not path.endswith("/")} | {
            *folders
        }
        self._remember_byproducts()

    def edits_since(self, commit: str) -> list[str]:
        """Points the bot's index at `commit`, and lists the paths in which the tree differs from it."""
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(self.git.dir / "index", self._scratch / "index")  # for its stat cache and sparse paths
        self.tree.git.run("read-tree", "--reset", commit)
        for path in self._kept_out:
            self.tree.git.attempt("update-index", "--assume-unchanged", "--", path)  # fails if it is untracked
        edited, new = self.tree.differences()
        return edited + new

    def check_program(self, path: str) -> None:
        if not os.access(path, os.X_OK):
            raise Fault(f"{path} is not executable.", "Reinstall it.")

    def begin(self, background: Background) -> None:
        pass

    def take_edits(self, head: str) -> str:
        return head

    def blocked_hosts(self) -> list[str]:
        return []

    def baseline(self, base: str) -> Build:
        return self.build(base)

    def build(self, commit: str) -> Build:
        with self._not_part_of_the_change():
            return self._builder.build(self._shell, commit)

    def reproduce(self, commit: str, command: str) -> Build | None:
        return None

    @contextlib.contextmanager
    def agent_environment(self, role: Role, commit: str) -> Iterator[AgentEnvironment]:
        scratch = self._scratch / role
        scratch.mkdir(exist_ok=True)
        shell = Shell(self._shell.cwd, {**os.environ, "GIT_REFLOG_ACTION": AGENTS_MOVE})
        with contextlib.ExitStack() as watches:
            if role == "implementer":
                watches.enter_context(self._head_left_alone())
                watches.callback(self._mend_own_folder)
            yield AgentEnvironment(shell, scratch)

    def snapshot(self, written: Collection[str], words: str) -> Snapshot:
        submodules: list[str] = []
        if (self.tree.path / ".gitmodules").exists():
            listed = paths_in(self.git.run("status", "-z", "--porcelain=v2", "--no-renames", "-unormal"))
            edited = [entry.split(" ", 8) for entry in listed if entry.startswith("1 ")]
            submodules = [printable(fields[8]) for fields in edited if fields[2].startswith("S")]
        left_out = [LeftOut(path=path, why="submodule") for path in submodules]
        left_out += [LeftOut(path=path, why="built") for path in written if path in self.tree.byproducts]
        return Snapshot(self.tree.record(), left_out)

    @contextlib.contextmanager
    def _not_part_of_the_change(self) -> Iterator[None]:
        """New files stay where the build put them; tracked ones are put back, with a copy in the run folder."""
        try:
            yield
        finally:
            self._mend_own_folder()
            if edited := self.tree.note_byproducts():
                saved = self._folder.path / self._folder.next_name("changed-by-build")
                for path in edited:
                    if (self.tree.path / path).is_file():
                        (saved / path).parent.mkdir(parents=True, exist_ok=True)
                        (saved / path).write_bytes(self._folder.secrets.scrub((self.tree.path / path).read_bytes()))
                self.tree.restore(edited)
            self._remember_byproducts()

    def _remember_byproducts(self) -> None:
        present = [path for path in self.tree.byproducts if os.path.lexists(self.tree.path / path)]
        self._byproducts.write_bytes(path_list(present))

    def _mend_own_folder(self) -> None:
        """A build that runs `git clean` removes it."""
        self._folder.path.mkdir(parents=True, exist_ok=True)
        (self._folder.path.parent / ".gitignore").write_text("*\n")

    @contextlib.contextmanager
    def _head_left_alone(self) -> Iterator[None]:
        """If the agent commits or switches branch, HEAD goes back. If the user does, the run stops."""
        where = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        before = self.git.maybe(*where)
        try:
            yield
        finally:
            if before and before != self.git.maybe(*where):
                commit, branch = before.split("\n")
                moves = (self.git.maybe("reflog", "-n", "200", "--format=%H %gs") or "").split("\n")
                last_by_user = next((move for move in moves if AGENTS_MOVE not in move), "")
                if AGENTS_MOVE not in moves[0] or not last_by_user.startswith(commit):
                    raise Stopped("branch_moved", "HEAD moved while the agent worked.", "Check the working tree.")
                if branch == "HEAD":
                    self.git.run("update-ref", "--no-deref", "HEAD", commit)
                else:
                    self.git.run("symbolic-ref", "HEAD", branch)
                self.git.run("reset", "--quiet", "--mixed", commit)
