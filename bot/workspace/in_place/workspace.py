"""The workspace that is the user's own tree. Snapshots are commits on no branch."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from ...core.builds import Build
from ...core.files import LeftOut
from ...core.model import Role
from ...errors import Fault, Mistake, Stopped
from .. import AgentEnvironment, Background, Snapshot
from ..builds import Builder
from ..change.rule import Claim
from ..change.turn import TurnEdits
from ..folder import RunFolder, replace_file, writing
from ..git import Git, paths_in, printable
from ..process import Shell, check_executable
from .own_tree import OwnTree
from .repository import Head, edited_submodules
from .reproducers import Reproducers
from .watched_builds import WatchedBuilds


class InPlace:
    clean_trees = False
    confined = False

    def __init__(
        self, builder: Builder, folder: RunFolder, git: Git, *, start: Path | None = None, sandbox: Sequence[str] = ()
    ) -> None:
        """Agents and builds work from `start`. `sandbox` is for `Reproducers`; without it, none runs."""
        assert git.cwd
        self.git = git
        self._root = git.cwd
        self._folder = folder
        cwd = (start or git.cwd).resolve()
        self._shell = Shell(cwd, {**os.environ, "PWD": str(cwd)})
        self._reproducers = Reproducers(builder, self._shell, self._root, sandbox)
        self._own = OwnTree(git)
        self._memory = self._own.memory
        self._builds = WatchedBuilds(git, self._own, builder, self._shell, self._check_head)
        self._head = Head.of(git)
        self._kept: tuple[Head, str] | None = None  # the last snapshot that was seen to stand on HEAD
        self._background = Background("")
        self._turn: TurnEdits | None = None  # until its snapshot
        self._snapshot: Snapshot | None = None
        self._submodules_before: dict[str, str] = {}
        self._mend_own_folder()
        with writing("a temporary folder"):
            self._scratch = Path(tempfile.mkdtemp(prefix="ccx-loop-"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._scratch)

    # For the terminal's side.

    def checked_out(self) -> Head:
        if head := Head.of(self.git):
            return head
        raise Mistake("This repository has no commit yet.", "Make a first one.")

    def follow_head(self) -> Head:
        """A new run starts from wherever HEAD is now. Until this is called, it must stay where it was at first."""
        self._head = self.checked_out()
        return self._head

    def as_it_stands(self) -> str:
        """The commit that is checked out, or one on top of it with the uncommitted work."""
        return self.take_edits(self.checked_out().commit)

    def edits_since(self, commit: str) -> list[str]:
        """The paths in which a person's tree differs from `commit`."""
        self._own.point_at(commit)
        edits = self._own.edits(self._own.survey(), self._background.byproducts)
        self._own.save()
        return edits

    def left_by_builds(self, commit: str) -> list[str]:
        """What differs from `commit` and is taken for a build's work. A person's save during a build looks the same."""
        self._own.point_at(commit)
        survey = self._own.survey()
        edits = self._own.edits(survey, self._background.byproducts)
        return sorted({*survey.edited, *survey.new} - {*edits, *self._memory.kept_out})

    def unstaged_submodules(self) -> list[str]:
        """Builds see what differs in them, and no change can hold it."""
        return [path for path, how in edited_submodules(self.git).items() if how != "S..."]

    def keep_out(self, file: Path | None) -> None:
        """The request file is never part of the change, and does not make the tree dirty."""
        if not file or not file.is_file():
            return
        inside = file.parent.resolve() / file.name
        if inside.is_relative_to(self._root):
            self._memory.kept_out.add(str(inside.relative_to(self._root)))
            self._own.save()

    def forget_tracked_requests(self) -> None:
        """A page that was once a request may be what the next change is about."""
        if kept_out := self._memory.kept_out:
            self._memory.kept_out -= set(paths_in(self.git.run("ls-files", "-z", "--", *kept_out)))
            self._own.save()

    # For the loop.

    def check_program(self, path: str) -> None:
        check_executable(path)

    def begin(self, background: Background) -> None:
        self._background = background
        if background.base != self._memory.base:
            self._memory.base = background.base
            self._memory.claims = {}

    def blocked_hosts(self) -> list[str]:
        return []

    def take_edits(self, head: str) -> str:
        if self._head and self._kept != (self._head, head):
            if not self.git.contains(head, self._head.commit):
                raise _moved()
            self.git.keep(head)
            self._kept = (self._head, head)
        commit = self._own.commit(head, self.edits_since(head))
        self._check_head()
        return commit

    def baseline(self, base: str) -> Build:
        with self._keeping_own_folder():
            return self._builds.baseline(base, self._background)

    def build(self, commit: str) -> Build:
        with self._keeping_own_folder():
            return self._builds.build(commit, self._background)

    def reproduce(self, commit: str, command: str) -> Build | None:
        self._check_head()
        if not self._background.may_execute or self.edits_since(commit):
            return None
        build = self._reproducers.run(commit, command)
        self._check_head()
        return None if build and self.edits_since(commit) else build

    @contextlib.contextmanager
    def agent_environment(self, role: Role, commit: str) -> Iterator[AgentEnvironment]:
        self._check_head()
        if not self._shell.cwd.is_dir():
            raise Fault(f"The folder {self._shell.cwd} no longer exists.", "Bring it back, or start anew elsewhere.")
        scratch = self._scratch / role
        with writing(scratch):
            scratch.mkdir(exist_ok=True)
        with contextlib.ExitStack() as stack:
            if role == "implementer":
                self._background.check_may_execute()
                stack.enter_context(self._keeping_own_folder())
                stack.enter_context(self._start_turn(commit).step(self._background.target))
            may_execute = self._background.may_execute
            runs_commands = role == "reviewer" and may_execute
            commands = stack.enter_context(self._reproducers.sandboxed()) if runs_commands else None
            yield AgentEnvironment(self._shell, scratch, may_execute=may_execute, root=self._root, commands=commands)
        self._check_head()

    def snapshot(self, written: Collection[str], words: str) -> Snapshot:
        turn = self._turn
        self._turn = None
        self._check_head()
        if not turn:
            assert self._snapshot, "the implementer has had no step"
            return self._snapshot
        memory = self._memory
        self._own.point_at(turn.commit)
        built = {*self._background.byproducts, *memory.outside}
        snapshot = turn.snapshot(written, words, built, kept_out=memory.kept_out)
        submodules = [
            path
            for path, how in edited_submodules(self.git).items()
            if how != self._submodules_before.get(path)
            or path in memory.claims
            or any((self._shell.cwd / file).is_relative_to(self._root / path) for file in written)
        ]
        memory.claims = turn.claims | dict.fromkeys(submodules, Claim(touched=True))
        memory.staged_by_agent |= turn.staged
        memory.outside |= turn.built
        memory.hidden |= turn.after.hidden.keys()
        self._own.save()
        edited = [LeftOut(path=printable(path), why="submodule") for path in submodules]
        self._snapshot = replace(snapshot, left_out=snapshot.left_out + edited)
        return self._snapshot

    def _start_turn(self, commit: str) -> TurnEdits:
        """A second step on the same commit, with no snapshot in between, goes on with the same turn."""
        if not self._turn or self._turn.commit != commit:
            self._own.point_at(commit)
            self._turn = TurnEdits(self._own.tree, commit, "HEAD", self._shell, self._memory.claims)
            self._own.noting_hidden(self._turn.before)
            self._own.save()
            self._submodules_before = edited_submodules(self.git)
        return self._turn

    def _check_head(self) -> None:
        if Head.of(self.git) != self._head:
            raise _moved()

    @contextlib.contextmanager
    def _keeping_own_folder(self) -> Iterator[None]:
        """A build that runs `git clean` removes it."""
        try:
            yield
        finally:
            self._mend_own_folder()

    def _mend_own_folder(self) -> None:
        ignore = self._folder.path.parent / ".gitignore"
        if not ignore.exists():
            replace_file(ignore, [b"*\n"])
        with writing(self._folder.path):
            self._folder.path.mkdir(exist_ok=True)


def _moved() -> Stopped:
    return Stopped("branch_moved", "HEAD moved during the run.", "Your files are untouched: check the working tree.")
