"""A conversation's surroundings in a terminal: a state file, the user's own tree, and the console."""

from pathlib import Path

from ..errors import Mistake
from ..record import Record, Request
from ..report import Place, render
from ..report.console import print_line, print_markdown
from ..workspace.folder import RunFolder, replace_file
from ..workspace.git import printable
from ..workspace.in_place import InPlace
from .state import State, read_state


class FileStore:
    """Agent sessions stay where the user's own CLIs keep them."""

    def __init__(self, folder: RunFolder) -> None:
        self._path, self._secrets = folder.path.parent / "state.json", folder.secrets
        self.state = read_state(self._path.read_bytes(), str(self._path)) if self._path.exists() else State()

    def save(self) -> None:
        replace_file(self._path, [self._secrets.scrub(self.state.model_dump_json(indent=2).encode())])


class WorkingTree:
    def __init__(self, workspace: InPlace, store: FileStore, request: Request | None) -> None:
        self._workspace, self._git, self._store, self._request = workspace, workspace.git, store, request

    def request(self) -> Request | None:
        return self._request

    def checked_out(self) -> str:
        if commit := self._git.maybe("rev-parse", "--verify", "--quiet", "HEAD^{commit}"):
            return commit
        raise Mistake("This repository has no commit yet.", "Make a first one.")

    def holds_the_last_run(self) -> bool:
        """False once the user has committed, or thrown away, what the last run left."""
        record, base = self._store.state.record, self.checked_out()
        if not record:
            return False
        moved_under_it = record.run.ending is not None and record.run.ending.cause == "branch_moved"
        return (base == record.base or moved_under_it) and (not record.files or bool(self._workspace.edits_since(base)))

    def tips(self) -> tuple[str, str]:
        base, record = self.checked_out(), self._store.state.record
        if not record:
            self._workspace.note_ignored()
            self.refuse_if_dirty(base)
            return base, base
        last = record.head if base == record.base and self._git.has(record.head) else base  # git prunes old snapshots
        self._workspace.edits_since(last)
        tree = self._workspace.tree.record()
        return base, last if tree == self._git.tree_of(last) else self._git.commit(tree, last, "Your own edits")

    def has_moved(self, record: Record) -> bool:
        return not self._git.has(record.head) or bool(self._workspace.edits_since(record.head))

    def refuse_if_dirty(self, base: str) -> None:
        if edits := self._workspace.edits_since(base):
            names = ", ".join(map(printable, edits[:3])) + (f" and {len(edits) - 3} more" if edits[3:] else "")
            raise Mistake(
                f"The working tree has uncommitted changes ({names}).",
                "Commit or stash them, or pick up the last run with `ccx-loop run --continue`.",
            )

    def deliver(self, record: Record) -> None:
        """The change is in the working tree already."""


class Terminal:
    def __init__(self, folder: RunFolder) -> None:
        self._secrets = folder.secrets
        near = folder.path.is_relative_to(Path.cwd())
        self.place = Place(folder=str(folder.path.relative_to(Path.cwd()) if near else folder.path))
        self._doing = ""

    def log(self, line: str) -> None:
        print_line(self._secrets.scrub_text(line))

    def progress(self, record: Record) -> None:
        doing = "" if record.run.ending else render("doing", self.place, record=record)
        if doing and doing != self._doing:
            self.log(f"{doing}…")
        self._doing = doing

    def finish(self, record: Record) -> None:
        self.reply("", render("summary", self.place, record=record))

    def reply(self, message_id: str, body: str) -> None:
        self._doing = ""
        print_markdown(self._secrets.scrub_text(body))
