"""A user's tree, submodules included. Root fills it and reads it, and only while that user has no process."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ..git import AUTHOR_EMAIL, AUTHOR_NAME, GITLINK, Git, path_list, paths_in
from ..tree import Tree
from .repositories import Repositories, Submodule
from .users import User, as_root, remove

BRANCH = "refs/heads/ccx-loop"
USERS_CONFIG = """\
[core]
repositoryformatversion = 0
[user]
name = {name}
email = {email}
[filter "lfs"]
process = git-lfs filter-process
[lfs]
storage = {home}/.cache/lfs
"""


class Checkout:
    def __init__(self, repositories: Repositories, git: Git, path: Path, user: User, *, writable: bool) -> None:
        self.path = path
        self.commit: str | None = None
        self._repositories, self._git, self._user, self._writable = repositories, git, user, writable
        self._index = repositories.private / f"{uuid.uuid4().hex}.index"
        self.tree = Tree(git, path, self._index)
        self._pins: dict[str, Submodule] = {}
        self._inner: dict[str, Checkout] = {}

    def switch(self, commit: str, *, clean: bool) -> None:
        """Writes only the files that differ. `clean` removes all others, ignored ones too."""
        if self.commit is None:
            self.path.mkdir(parents=True, exist_ok=True)
            as_root("chmod", "-R", "a+rX", (self._git.dir / "objects").resolve())
        elif clean:
            self._clean()
        differing = ("diff-index", "-z", "--name-only", "--ignore-submodules=all", commit)
        stale = paths_in(self.tree.git.run(*differing)) if self._writable else []
        pins = self._repositories.submodules(self._git, commit)
        for path in self._pins:
            if pins.get(path) != self._pins[path] or path not in self._inner or not self._is_folder(path):
                self._drop_submodule(path)
        self.tree.checkout(commit)
        self._pins = pins
        if self._writable:
            self._hand_over([*stale, *pins])
        for path, pin in pins.items():
            if pin.git and self._is_folder(path):
                if path not in self._inner:
                    self._inner[path] = Checkout(
                        self._repositories, pin.git, self.path / path, self._user, writable=self._writable
                    )
                self._inner[path].switch(pin.commit, clean=clean)
        self.set_head(commit)

    def set_head(self, commit: str) -> None:
        """Gives the user a new `.git` at `commit`. It borrows root's objects, and root never reads it."""
        own = self.path / ".git"
        remove(own)
        tags = self._git.text("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        files = {
            "HEAD": f"ref: {BRANCH}\n",
            BRANCH: f"{commit}\n",
            "packed-refs": tags and f"{tags}\n",
            "config": USERS_CONFIG.format(name=AUTHOR_NAME, email=AUTHOR_EMAIL, home=self._user.home),
            "objects/info/alternates": f"{(self._git.dir / 'objects').resolve()}\n",
        }
        for folder in ("hooks", "info", "refs/heads", "refs/tags", "objects/info"):
            (own / folder).mkdir(parents=True)
        for name, text in files.items():
            (own / name).write_bytes(os.fsencode(text))
        shutil.copy2(self._index, own / "index")
        if (self._git.dir / "shallow").exists():
            shutil.copyfile(self._git.dir / "shallow", own / "shallow")
        if self._writable:
            for path in (own, *own.rglob("*")):
                os.lchown(path, self._user.uid, self._user.uid)
        self.commit = commit

    def record(self) -> tuple[str, list[str]]:
        """The git tree of what is there now, with every gitlink as it was; and the submodules that were edited."""
        self._remove_pipes()
        tree = self.tree.record()
        if displaced := [path for path in self._pins if not self._is_folder(path)]:
            entries = [f"{GITLINK} {self._pins[path].commit}\t{path}" for path in displaced]
            self.tree.git.run("update-index", "-z", "--index-info", stdin=path_list(entries))
            tree = self.tree.git.text("write-tree")
        edited = [name for name, inner in self.parts() if name and any(inner.tree.differences())]
        return tree, displaced + edited

    def note_byproducts(self) -> list[str]:
        """Returns the tracked files that the set-up or the build changed."""
        self._remove_pipes()
        return [str(PurePosixPath(name, path)) for name, part in self.parts() for path in part.tree.note_byproducts()]

    def edits(self) -> str:
        """What has happened to the tracked files, as a patch."""
        patches = (part.tree.git.run("diff-files", "-p", "--ignore-submodules=all") for _, part in self.parts())
        return b"".join(patches).decode(errors="replace")

    def share_byproducts(self, other: "Checkout") -> None:
        parts = dict(other.parts())
        for name, part in self.parts():
            if name in parts:
                parts[name].tree.byproducts |= part.tree.byproducts

    def extras(self) -> list[Path]:
        """All that is there but not in the commit: what `switch` would remove or overwrite."""
        paths: set[Path] = set()
        for _, part in self.parts():
            listed = paths_in(part.tree.git.run("ls-files", "-z", "-m", "-o", "--directory"))
            paths |= {part.path / path for path in listed if path not in part._pins}
        present = {path for path in paths if _is_direct(path.parent) and os.path.lexists(path)}
        return [path for path in present if present.isdisjoint(path.parents)]

    def parts(self, name: str = "") -> Iterator[tuple[str, "Checkout"]]:
        """Itself and its submodules, at any depth, each with its path."""
        yield name, self
        for path, inner in self._inner.items():
            if self._is_folder(path):
                yield from inner.parts(str(PurePosixPath(name, path)))

    def _is_folder(self, path: str) -> bool:
        return _is_direct(self.path / path) and (self.path / path).is_dir()

    def _drop_submodule(self, path: str) -> None:
        self._inner.pop(path, None)
        if _is_direct((self.path / path).parent):
            remove(self.path / path)

    def _clean(self) -> None:
        # Git neither sees these nor minds a folder's mode.
        unseen = ["(", "-name", ".git", "-o", "-type", "p", ")", "-prune", "-exec", "rm", "-rf", "{}", "+"]
        modes = ["-type", "d", "!", "-perm", "755", "-exec", "chmod", "755", "{}", "+"]
        as_root("find", self.path, *unseen, "-o", *modes)
        self.tree.git.run("clean", "-ffdxq")

    def _remove_pipes(self) -> None:
        """Git would wait for ever on one named `.gitignore`."""
        as_root("find", self.path, "-type", "p", "-delete")

    def _hand_over(self, written: list[str]) -> None:
        """Gives the user what root has just written. Parents come first, so that no link is ever followed."""
        names = {"", *written}
        for name in written:
            while (name := name.rpartition("/")[0]) not in names:
                names.add(name)
        folders = {""}
        for name in sorted(names):
            path = f"{self.path}/{name}"
            try:
                found = os.lstat(path) if name.rpartition("/")[0] in folders else None
            except FileNotFoundError:
                continue
            if found and stat.S_ISDIR(found.st_mode):
                folders.add(name)
            if found and (name in folders or found.st_nlink == 1):
                os.lchown(path, self._user.uid, self._user.uid)
        if written:
            # A new owner makes a file look changed, and git would read it again at every later step.
            self.tree.git.run("update-index", "-q", "--ignore-submodules", "--refresh")


def _is_direct(path: Path) -> bool:
    """Whether no link leads there."""
    return os.path.realpath(path) == str(path)
