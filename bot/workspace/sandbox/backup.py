"""Undoes whatever a reproducer does to the verify tree and to the verifier's home."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..git import path_list
from .checkout import Checkout
from .users import User, as_root, remove


@contextlib.contextmanager
def put_back_afterwards(checkout: Checkout, user: User, backup: Path) -> Iterator[None]:
    """Git has the tracked files, so only the rest is copied."""
    commit = checkout.commit
    assert commit
    names = [str(path.relative_to(user.folder)) for path in (user.home, user.tmp, user.scratch, *checkout.extras())]
    backup.mkdir()
    try:
        copy = ["xargs", "-0", "cp", "--archive", "--reflink=auto", "--parents", "-t", str(backup), "--"]
        as_root(*copy, stdin=path_list(names), cwd=user.folder)
        try:
            yield
        finally:
            checkout.switch(commit, clean=True)
            remove(*(user.folder / name for name in names))
            for name in names:
                (backup / name).rename(user.folder / name)
    finally:
        remove(backup)
