"""The branch that a thread's change lives on."""

import itertools
import re

from ..errors import Fault, Stopped
from ..record import Record, Request
from ..report import Place
from ..workspace.secrets import Secrets
from .events import Trigger
from .remote import Moved, Remote, Update
from .request import RequestFinder
from .retrying import TemporaryFault
from .store import RefStore
from .thread import Thread

_LFS_POINTER = re.compile(rb"\+oid sha256:([0-9a-f]{64})\n")


class Branch:
    def __init__(
        self,
        thread: Thread,
        trigger: Trigger,
        remote: Remote,
        store: RefStore,
        finder: RequestFinder,
        secrets: Secrets,
        target: str,
    ) -> None:
        self._thread, self._trigger, self._remote, self._store = thread, trigger, remote, store
        self._finder, self._secrets, self.git = finder, secrets, remote.git
        self.target = thread.pull.base.ref if thread.pull else target
        self.name = thread.pull.head.ref if thread.pull else store.state.branch or ""
        self.pushed: str | None = None  # the branch's tip on GitHub, as last seen
        self._base = self._undeliverable = ""

    def request(self) -> Request | None:
        if not self._trigger.on_pull:
            return self._finder.on_issue(self._trigger.issue, self._base)
        if self._thread.own:
            return None  # the bot wrote its description; the record has the request
        return self._finder.on_pull(self._trigger.issue, self._base, self.pushed or self._base)

    def tips(self) -> tuple[str, str]:
        existing = {} if self._thread.pull else self._remote.refs("refs/heads/ccx", "refs/heads/ccx[/-]*")
        if not self.name:
            self.name = self._store.state.branch = self._free_name(existing)
        if self._thread.pull or f"refs/heads/{self.name}" in existing:
            self._base, self.pushed = self._remote.fork_point(self.target, self.name)
        else:
            self._base, self.pushed = self._remote.tip(self.target), None
        return self._base, self.pushed or self._base

    def deliver(self, record: Record) -> None:
        """Only ever adds commits: head descends from the tip that the push expects."""
        tip = self.pushed or record.base
        if record.head in (tip, self._undeliverable):
            return
        self._undeliverable = record.head
        try:
            self._remote.push_large_files(self._inspect(tip, record.head))
            self._store.save(Update(f"refs/heads/{self.name}", self.pushed, record.head))
        except TemporaryFault:
            self._undeliverable = ""  # worth another try as the run ends
            raise
        except Moved:
            side = f"ccx-side-{self._thread.number}-{record.head[:7]}"
            self._store.save(Update(f"refs/heads/{side}", None, record.head))
            raise Stopped(
                "branch_moved",
                f"Somebody changed `{self.name}` during the run, so the work went to `{side}`.",
                "Merge what you want.",
            ) from None
        self.pushed = record.head

    def has_moved(self, record: Record) -> bool:
        """Asked of git, since the API's idea of a pull request's head lags behind a push."""
        ref = f"refs/heads/{self.name}"
        return bool(self.name) and self._remote.refs(ref).get(ref) not in (None, record.head, self.pushed)

    def compare_with_target(self, record: Record, place: Place) -> None:
        tip = self._remote.tip(self.target, depth=None)
        place.target, place.base_moved = self.target, tip != record.base
        place.conflicts = (
            place.base_moved and self.git.attempt("merge-tree", "--write-tree", tip, record.head).returncode == 1
        )

    def _inspect(self, old: str, new: str) -> list[str]:
        """Refuses a change that holds a known secret. Returns the LFS objects that it points to."""
        large_files = []
        for line in self.git.lines("diff-tree", "-r", "-p", "--text", "--unified=0", old, new):
            if not line.startswith(b"-") and self._secrets.found_in(line):
                raise Fault(
                    "The change holds the value of one of the job's secrets, so it was not pushed.",
                    "Read change.patch, where it is masked, and take the variable out of PASS_ENV if you can.",
                )
            if pointer := _LFS_POINTER.fullmatch(line):
                large_files.append(pointer[1].decode())
        return large_files

    def _free_name(self, existing: dict[str, str]) -> str:
        """Git cannot hold both a branch `a` and a branch `a/b`."""
        stem = f"ccx{'-' if 'refs/heads/ccx' in existing else '/'}issue-{self._thread.number}"
        taken = [ref.removeprefix("refs/heads/") for ref in existing] + self._store.state.past_branches
        names = (f"{stem}-{n}" if n > 1 else stem for n in itertools.count(1))
        return next(name for name in names if not any(f"{other}/".startswith(f"{name}/") for other in taken))
