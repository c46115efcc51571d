"""The repository on GitHub, through real git."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import Fault, StopSwitch
from ..workspace.git import Git, GitFailed
from .retrying import TOKEN_REFUSED, TemporaryFault, with_retries

DEPTHS = ("--depth=50", "--depth=1000", "--unshallow")


@dataclass(frozen=True)
class Update:
    ref: str
    expected: str | None  # None: the ref must not exist yet
    commit: str


class Moved(Exception):
    """These refs are no longer where the bot last saw them."""

    def __init__(self, refs: list[str]) -> None:
        self.refs = refs


class Remote:
    def __init__(self, git: Git, stop_switch: StopSwitch) -> None:
        self.git, self._stop_switch = git, stop_switch
        self._whole_history = False

    def seed_from(self, checkout: Path) -> None:
        """Copies the checkout's objects, so that only what is new gets fetched. Its config is never used to fetch."""
        theirs = Git(checkout / ".git", self.git.env)
        borrowed = [*theirs.dir.glob("objects/pack/*.promisor"), *theirs.dir.glob("objects/info/alternates")]
        if borrowed or not theirs.dir.is_dir() or not (head := theirs.maybe("rev-parse", "--verify", "HEAD")):
            return
        shutil.copytree(theirs.dir / "objects", self.git.dir / "objects", dirs_exist_ok=True, copy_function=_copy_new)
        if (theirs.dir / "shallow").exists():
            shutil.copyfile(theirs.dir / "shallow", self.git.dir / "shallow")
        else:
            self._whole_history = True
        tags = theirs.run(
            "for-each-ref", "--format=update %(refname) %(objectname)", "refs/tags"
        )  # versions come from them
        self.git.run("update-ref", "--stdin", stdin=f"update refs/seed {head}\n".encode() + tags)

    def refs(self, *patterns: str) -> dict[str, str]:
        listed = self._talk("ls-remote", "origin", *patterns).split("\n")
        return {name: commit for commit, _, name in (line.partition("\t") for line in listed if line)}

    def fetch(self, ref: str, depth: str | None = None) -> str | None:
        """The commit that `ref` points to, or None if there is no such ref."""
        local = f"refs/fetched/{os.fsencode(ref).hex()[-200:]}"
        shallow = [depth] if depth and not self._whole_history else []
        try:
            self._talk(
                "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *shallow, "origin", f"+{ref}:{local}"
            )
        except GitFailed:
            return None
        return self.git.text("rev-parse", f"{local}^{{commit}}")

    def tip(self, branch: str, depth: str | None = "--depth=1") -> str:
        if commit := self.fetch(f"refs/heads/{branch}", depth):
            return commit
        raise Fault(f"The branch `{branch}` does not exist.", "Restore it, or correct BASE_BRANCH.")

    def fork_point(self, target: str, branch: str) -> tuple[str, str]:
        """Where `branch` left `target`, and its tip; fetches only as much history as that takes."""
        for depth in DEPTHS:
            tips = []
            for name in (target, branch):
                unneeded = depth == "--unshallow" and not (self.git.dir / "shallow").exists()
                tips.append(self.tip(name, None if unneeded else depth))
            if (base := self.git.maybe("merge-base", *tips)) and not self._cut_off(*tips, f"^{base}"):
                return base, tips[1]
        raise Fault(f"`{branch}` shares no history with `{target}`.", "Rebase it onto that branch.")

    def _cut_off(self, *span: str) -> bool:
        """Whether history is missing in this span, where a later fork point could be hiding."""
        shallow = self.git.dir / "shallow"
        return shallow.exists() and bool({*shallow.read_text().split()} & {*self.git.text("rev-list", *span).split()})

    def push(self, *updates: Update) -> None:
        """Compare-and-swap, for all or none. Repeating a push that did arrive changes nothing, and succeeds."""
        expectations = [f"--force-with-lease={update.ref}:{update.expected or ''}" for update in updates]
        targets = [f"{update.commit}:{update.ref}" for update in updates]
        self._talk("push", "--porcelain", "--no-verify", "--atomic", *expectations, "origin", *targets)

    def push_large_files(self, ids: Iterable[str]) -> None:
        """With hooks off, git does not upload LFS objects by itself."""
        if here := [oid for oid in ids if (self.git.dir / "lfs/objects" / oid[:2] / oid[2:4] / oid).exists()]:
            self._talk("lfs", "push", "--object-id", "origin", *here)

    def _talk(self, *args: str) -> str:
        def attempt() -> str:
            try:
                return self.git.text(*args)
            except GitFailed as failure:
                raise _classified(failure) from None

        return with_retries(attempt, self._stop_switch)


def _classified(failure: GitFailed) -> Exception:
    said = failure.stderr
    if "couldn't find remote ref" in said:
        return failure
    if stale := re.findall(r":(refs/\S+)\t\[rejected\] \(stale info\)", said):
        return Moved(stale)
    if workflow := re.search(r"create or update workflow (`[^`]+`)", said):
        return Fault(
            f"GitHub refused the push, because this token may not change {workflow[1]}.",
            "Apply change.patch yourself, or give the Action a token with the `workflows` permission.",
        )
    if re.search(r"Authentication failed|could not read Username|error: 401|HTTP 401", said):
        return Fault(*TOKEN_REFUSED)
    rejected = re.search(r"\[remote rejected\] \((?!atomic|failed|cannot lock|incorrect old|Internal)(.*)\)", said)
    if rejected or re.search(r"error: 40[34]|HTTP 403|Permission to|not found", said):
        reason = " ".join(re.findall(r"(?m)^remote: (.*\S)", said))[:500] or (
            rejected[1] if rejected else failure.cause
        )
        return Fault(
            f"GitHub refused git's request ({reason}).",
            "Check the token's `contents: write` permission and the repository's rules for `ccx/` branches.",
        )
    return TemporaryFault(f"{failure.cause}", "Wait until GitHub is back.")


def _copy_new(source: str, target: str) -> None:
    if not Path(target).exists():
        shutil.copyfile(source, target)
