"""The Action's workspace: three unprivileged users, each with a tree, behind a gateway and a firewall."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from ..core.builds import DIRECT_CONNECTION, Build
from ..core.files import LeftOut
from ..core.model import Role
from ..errors import Fault
from ..settings import Settings
from . import AgentEnvironment, Background, Snapshot
from .builds import Builder
from .folder import RunFolder
from .git import Git, printable
from .origin import Origin
from .process import Shell
from .sandbox.accounts import accounts, claimed_box
from .sandbox.backup import put_back_afterwards
from .sandbox.checkout import Checkout
from .sandbox.environment import common_environment, environment_of
from .sandbox.hosts import Hosts, Visits
from .sandbox.network import Network
from .sandbox.repositories import Repositories
from .sandbox.runner_files import give_to_runner, hidden
from .sandbox.users import User, restrict_children


class Isolated:
    clean_trees = True
    confined = True
    git: Git
    _latest = ""  # the git tree that an agent last saw or left

    def __init__(self, settings: Settings, builder: Builder, folder: RunFolder, origin: Origin) -> None:
        self._settings, self._folder, self._origin = settings, folder, origin
        self._builder = builder
        self._hosts = Hosts(settings.agent_hosts)
        self._env = common_environment(settings)
        self._blocked: list[str] = []
        self._stack = contextlib.ExitStack()
        self._network: Network | None = None
        self._prepared: str | None = None  # the git tree that the work tree holds, with its dependencies
        self._unrecorded = False
        self._installed: str | None = None  # the commit that the verify tree holds, with its dependencies

    def __enter__(self) -> Self:
        if os.geteuid():
            raise Fault("`ccx-loop action` needs root, to run agents as other users.", "Use the Action, or sudo -E.")
        with contextlib.ExitStack() as stack:
            try:
                self._set_up(stack)
            except OSError as error:
                raise Fault(
                    f"The sandbox could not be set up ({error}).",
                    "It needs Linux, a writable /etc and /var/lib, and a container's usual capabilities.",
                ) from error
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _set_up(self, stack: contextlib.ExitStack) -> None:
        stack.callback(os.umask, os.umask(0o022))
        box = stack.enter_context(claimed_box()).resolve()
        users = stack.enter_context(accounts(box))
        self._implementer, self._reviewer, self._verifier = users
        restrict_children(self._implementer)
        give_to_runner(self._folder.path)
        stack.enter_context(hidden(self._folder.path, users))
        if self._settings.agent_network == "learned":
            self._network = Network(self._hosts, users, stack)
            self._env |= self._network.variables(self._env)
        self._repositories = Repositories(box, self._origin)
        self.git = self._repositories.main
        name = self._origin.repository.rpartition("/")[2]  # some builds name the project after its folder
        self._work, self._review, self._verify = (
            Checkout(self._repositories, self.git, user.folder / "src" / name, user, writable=user != self._reviewer)
            for user in users
        )
        self._start_afresh(self._implementer)

    def check_program(self, path: str) -> None:
        for user in (self._implementer, self._reviewer):
            if not user.paths_where('[ -x "$p" ]', [Path(path)]):
                raise Fault(
                    f"The agents' users cannot run {path}.",
                    "Install it where every user can, such as under /opt, and outside the checkout.",
                )

    def begin(self, background: Background) -> None:
        self._hosts.learned = set(background.hosts)

    def take_edits(self, head: str) -> str:
        return head

    def blocked_hosts(self) -> list[str]:
        blocked = self._blocked
        self._blocked = []
        return blocked

    def baseline(self, base: str) -> Build:
        # No code but base's may run while hosts are learned: not from a used home, nor from a used work tree.
        self._start_afresh(self._verifier)
        unused = self._work.commit is None

        def side_by_side() -> Build:
            with ThreadPoolExecutor(1) as pool:
                preparing = pool.submit(self._prepare, base) if unused else None
                build = self._build(base)
            setup = preparing.result() if preparing else build
            return build if setup.passed or (build.stage == "setup" and not build.passed) else setup

        build = self._watched(side_by_side, learning=True)
        self._hosts.learned |= set(build.reached_hosts)
        return build

    @contextlib.contextmanager
    def agent_environment(self, role: Role, commit: str) -> Iterator[AgentEnvironment]:
        self._latest = self.git.tree_of(commit)
        if role != "implementer":
            user, checkout = self._reviewer, self._review
            self._start_afresh(user)
            self._lay_out_for_review(commit)
        else:
            user, checkout = self._implementer, self._work
            if self._prepared == self._latest:
                checkout.set_head(commit)
            else:
                with self._visiting():
                    self._prepare(commit)  # a failure is the implementer's to mend
            self._verify.share_byproducts(checkout)
            self._unrecorded = True
        with self._visiting(), self._step(user, checkout) as shell:
            yield AgentEnvironment(shell, user.scratch, confined=True)

    def snapshot(self, written: Collection[str], words: str) -> Snapshot:
        edited: list[str] = []
        if self._unrecorded:
            self._latest, edited = self._work.record()
            self._prepared, self._unrecorded = self._latest, False
        return Snapshot(self._latest, [LeftOut(path=printable(path), why="submodule") for path in edited])

    def build(self, commit: str) -> Build:
        with ThreadPoolExecutor(1) as pool:
            up_for_review = self.git.tree_of(commit) == self._latest
            laying_out = pool.submit(self._lay_out_for_review, commit) if up_for_review else None
            build = self._watched(lambda: self._build(commit))
        if laying_out:
            laying_out.result()
        return build

    def _lay_out_for_review(self, commit: str) -> None:
        if self._review.commit != commit:
            self._review.switch(commit, clean=False)

    def reproduce(self, commit: str, command: str) -> Build | None:
        if self._installed != commit and not self._watched(lambda: self._install(commit, self._builder.setup)).passed:
            return None
        with put_back_afterwards(self._verify, self._verifier, self._repositories.private / "backup"):
            return self._watched(lambda: self._reproduce(commit, command))

    def _reproduce(self, commit: str, command: str) -> Build:
        with self._step(self._verifier, self._verify) as shell:
            return self._builder.reproduce(shell, commit, command)

    def _build(self, commit: str) -> Build:
        build = self._install(commit, self._builder.build)
        self._verify.note_byproducts()
        return build

    def _install(self, commit: str, run: Callable[[Shell, str], Build]) -> Build:
        """Runs the set-up, or the whole build, in a verify tree that holds `commit` and nothing else."""
        if self._verify.commit is None:
            self._start_afresh(self._verifier)
        self._installed = None
        self._verifier.empty(self._verifier.tmp)
        self._verify.switch(commit, clean=True)
        with self._step(self._verifier, self._verify) as shell:
            build = run(shell, commit)
        if build.passed or build.stage == "verify":
            self._installed = commit
        return build

    def _prepare(self, commit: str) -> Build:
        """Makes the work tree `commit`, with dependencies that are no part of the change."""
        if self._work.commit:
            self._work.record()  # so that the switch removes whatever an unrecorded turn added
        self._prepared = None
        self._work.switch(commit, clean=False)
        try:
            with self._step(self._implementer, self._work) as shell:
                setup = self._builder.setup(shell, commit)
        finally:
            if self._settings.setup_cmd and self._work.note_byproducts():
                self._folder.write(f"{self._folder.next_name('changed-by-setup')}.patch", self._work.edits())
                self._work.switch(commit, clean=False)
        self._prepared = self.git.tree_of(commit)
        return setup

    @contextlib.contextmanager
    def _step(self, user: User, checkout: Checkout) -> Iterator[Shell]:
        try:
            yield Shell(checkout.path, environment_of(user, self._env), user.uid)
        finally:
            user.end_processes()

    @contextlib.contextmanager
    def _visiting(self, learning: bool = False) -> Iterator[Visits]:
        self._hosts.visits = visits = Visits(learning)
        try:
            yield visits
        finally:
            self._hosts.visits = Visits()
            _add(self._blocked, sorted(visits.blocked))

    def _watched(self, run: Callable[[], Build], learning: bool = False) -> Build:
        """A build, with the hosts that it reached and missed."""
        if not self._network:
            return run()
        refused = self._network.firewall.refused()
        with self._visiting(learning) as visits:
            build = run()
        direct = [DIRECT_CONNECTION] if self._network.firewall.refused() > refused else []
        build.reached_hosts, build.blocked_hosts = sorted(visits.reached), sorted(visits.blocked) + direct
        return build

    def _start_afresh(self, user: User) -> None:
        # The reviewer's tree is root's, which git would otherwise refuse to read.
        files = {".gitconfig": "[safe]\ndirectory = *\n", **(self._network.home_files if self._network else {})}
        user.start_afresh(files)


def _add(known: list[str], names: Iterable[str]) -> None:
    known.extend(name for name in names if name not in known)
