"""The user's own tree, as the place where a change lives."""

from collections.abc import Sequence

from ..core.change import Change, Request
from ..core.run import Interruption, Run
from ..core.state import State
from ..errors import Mistake
from ..workspace.git import printable
from ..workspace.in_place import InPlace
from .state_file import StateFile


class WorkingTree:
    def __init__(self, workspace: InPlace, store: StateFile, request: Request | None) -> None:
        self._workspace = workspace
        self._git = workspace.git
        self._store = store
        self._request = request

    def request(self) -> Request | None:
        return self._request

    def checked_out(self) -> str:
        return self._workspace.checked_out()

    def holds(self, state: State) -> bool:
        """False once the user has committed, or put away, what that state's last run left."""
        base = self.checked_out()
        if not state.change or not state.run:
            return False
        ending = state.run.ending
        moved_under_it = isinstance(ending, Interruption) and ending.why == "branch_moved"
        if base != state.change.base and not moved_under_it:
            return False
        return not state.change.files or bool(self._workspace.edits_since(base))

    def tips(self) -> tuple[str, str]:
        self._workspace.follow_head()
        base = self.checked_out()
        change = self._store.state.change
        if not change:
            self.refuse_if_dirty(base)
            return base, base
        last = change.head if base == change.base and self._git.has(change.head) else base  # git prunes old snapshots
        return base, self._workspace.take_edits(last)

    def refuse_if_dirty(self, base: str) -> None:
        if edits := self._workspace.edits_since(base):
            names = ", ".join(map(printable, edits[:3])) + (f" and {len(edits) - 3} more" if edits[3:] else "")
            raise Mistake(
                f"The working tree has uncommitted changes ({names}).",
                "Commit or stash them, or pick up the last run with `ccx-loop run --continue`.",
            )

    def target(self, *, afresh: bool = False) -> None:
        return None

    def delivered(self) -> None:
        return None

    def recover(self, commit: str) -> None:
        """There is nowhere else to get it from."""

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        return self._git.commit(tree, parents[0], message, *parents[1:])

    def deliver(self, change: Change, run: Run) -> tuple[str, str]:
        """The change is in the working tree already."""
        return change.base, change.head
