"""The `.git` in a role's tree. It is like a developer's clone, and borrows the bot's objects."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..git import AUTHOR_EMAIL, AUTHOR_NAME, Git
from .disk import remove

CONFIG = """\
[core]
repositoryformatversion = 0
[user]
name = {name}
email = {email}
[remote "origin"]
url = {url}
"""
LFS = """\
[filter "lfs"]
process = git-lfs filter-process
[lfs]
storage = {storage}
skipdownloaderrors = true
"""
# The machine's own config may name the LFS filter.
NO_LINKS_OR_FILTERS = """\
[core]
symlinks = false
[filter "lfs"]
process =
clean =
smudge =
required = false
"""
# Agents cannot reach the server, so `git fetch origin` answers from the tree's own branch of that name.
FETCHING_FROM_ITSELF = """\
[remote "origin"]
fetch = {refspec}
[url "."]
insteadOf = {url}
"""


@dataclass(frozen=True)
class Branches:
    own: str = "ccx-loop"
    target: tuple[str, str] | None = None  # its name and its tip


def write_user_git(folder: Path, git: Git, index: Path, commit: str, branches: Branches, config: str) -> None:
    remove(folder)
    refs = {f"refs/heads/{branches.own}": commit}
    files = {"HEAD": f"ref: refs/heads/{branches.own}\n"}
    if branches.target:
        name, tip = branches.target
        refs = {f"refs/heads/{name}": tip, f"refs/remotes/origin/{name}": tip} | refs
        files["refs/remotes/origin/HEAD"] = f"ref: refs/remotes/origin/{name}\n"
    tags = os.fsdecode(git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"))
    url = _quoted(git.config["remote.origin.url"])
    files |= {
        "packed-refs": "".join(f"{tip} {ref}\n" for ref, tip in refs.items()) + tags,
        "config": CONFIG.format(name=AUTHOR_NAME, email=AUTHOR_EMAIL, url=url) + config,
        "objects/info/alternates": f"{(git.dir / 'objects').resolve()}\n",
    }
    for name in ("hooks", "info", "refs/heads", "refs/tags", "refs/remotes/origin", "objects/info"):
        (folder / name).mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_bytes(os.fsencode(text))
    shutil.copy2(index, folder / "index")
    if (git.dir / "shallow").exists():
        shutil.copyfile(git.dir / "shallow", folder / "shallow")


def lfs_config(home: Path) -> str:
    return LFS.format(storage=_quoted(f"{home}/.cache/lfs"))


def fetching_config(git: Git, target: str) -> str:
    refspec = f"+refs/heads/{target}:refs/remotes/origin/{target}"
    return FETCHING_FROM_ITSELF.format(refspec=_quoted(refspec), url=_quoted(git.config["remote.origin.url"]))


def _quoted(value: str) -> str:
    return '"{}"'.format(value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
