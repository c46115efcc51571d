"""A folder of files, tracked through an index of the bot's own, whatever an agent does to the `.git` in it.

Only plumbing that never starts git inside a nested repository is used: that would run the nested one's config.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path, PurePosixPath

from .git import GITLINK, Git, path_list, paths_in

# Never part of a change, unless the repository already tracks such files.
CACHES = (
    "__pycache__",
    "*.pyc",
    "*.class",
    "*.o",
    "*.egg-info",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".venv",
    ".coverage",
    ".coverage.*",
    "node_modules",
    ".nyc_output",
    ".eslintcache",
    ".gradle",
    ".DS_Store",
)


class Tree:
    def __init__(self, git: Git, path: Path, index: Path) -> None:
        self.path = path
        self.git = git.using(cwd=path, GIT_WORK_TREE=str(path), GIT_INDEX_FILE=str(index))
        self.byproducts: set[str] = set()  # untracked files that the set-up or the build wrote

    def checkout(self, commit: str) -> None:
        """Makes the tracked files those of `commit`."""
        self.git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)

    def differences(self) -> tuple[list[str], list[str]]:
        """The tracked paths that differ from the index, and the new ones. Submodules are left out."""
        with ThreadPoolExecutor(1) as pool:  # each reads the whole tree
            edited = pool.submit(self._edited)
            new = self._new_files()
        return edited.result(), new

    def _new_files(self) -> list[str]:
        excludes = [f"--exclude={pattern}" for pattern in self._untracked_caches]
        listed = paths_in(self.git.run("ls-files", "-z", "-o", "--exclude-standard", *excludes))
        # Cargo's `target`, among others, says of itself that it is a cache.
        self.byproducts.update(path.removesuffix("CACHEDIR.TAG") for path in listed if path.endswith("/CACHEDIR.TAG"))
        return [path for path in listed if not self._is_byproduct(path)]

    def _edited(self) -> list[str]:
        edited = paths_in(self.git.run("ls-files", "-z", "-m"))
        if all(map(self._is_file, edited)) and not (edited and (self.path / ".gitmodules").exists()):
            return edited
        entries = paths_in(self.git.run("ls-files", "-z", "-s"))
        gitlinks = {entry.split("\t", 1)[1] for entry in entries if entry.startswith(GITLINK)}
        return [path for path in edited if path not in gitlinks]

    def record(self) -> str:
        """Takes the folder as it is now into the index, and returns its tree."""
        edited, new = self.differences()
        while nested := [path for path in new if path.endswith("/")]:
            self._treat_as_folders(nested)
            edited, new = self.differences()
        if gone := [path for path in edited if not self._is_file(path)]:
            # Forgetting them first covers a folder that became a link or a file.
            self.git.run("update-index", "-z", "--force-remove", "--stdin", stdin=path_list(gone))
            edited = sorted(set(edited) - set(gone))
        if edited or new:
            self.git.run("update-index", "-z", "--add", "--replace", "--stdin", stdin=path_list(edited + new))
        return self.git.text("write-tree")

    def note_byproducts(self) -> list[str]:
        """After a set-up or a build: keeps its new files out of the change. Returns the tracked files it changed."""
        edited, new = self.differences()
        self.byproducts.update(new)
        return edited

    def restore(self, paths: Sequence[str]) -> None:
        self.git.run("checkout-index", "-z", "--force", "--index", "--stdin", stdin=path_list(paths))

    def _is_byproduct(self, path: str) -> bool:
        return path in self.byproducts or any(f"{folder}/" in self.byproducts for folder in PurePosixPath(path).parents)

    def _is_file(self, path: str) -> bool:
        if any((self.path / parent).is_symlink() for parent in PurePosixPath(path).parents[:-1]):
            return False
        return (self.path / path).is_symlink() or (self.path / path).is_file()

    def _treat_as_folders(self, nested_repositories: Sequence[str]) -> None:
        """Git skips a folder with its own `.git` (`cargo new` makes one) until the index has an entry inside it."""
        blob = self.git.store(b"")
        entries = [f"{blob.mode} {blob.id}\t{folder}.ccx-loop-placeholder" for folder in nested_repositories]
        self.git.run("update-index", "-z", "--index-info", stdin=path_list(entries))

    @cached_property
    def _untracked_caches(self) -> list[str]:
        tracked = paths_in(self.git.run("ls-files", "-z", "-c", "-i", *(f"--exclude={cache}" for cache in CACHES)))
        names = {PurePosixPath(name) for path in tracked for name in path.split("/")}
        return [cache for cache in CACHES if not any(name.match(cache) for name in names)]
