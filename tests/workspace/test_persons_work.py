"""A person's uncommitted work, in a repository that is not tidy."""

import pytest

from ccx_loop.errors import Fault, Mistake
from ccx_loop.workspace.in_place import current_folder, find_repository

LIBRARY = "git init -q lib; cd lib; touch a; git add a; git commit -qm A; git commit -qm B --allow-empty; cd .."
ADDED = f"{LIBRARY}; git submodule -q add ./lib lib"
COMMITTED = f"{ADDED}; git commit -qm Submodule"


@pytest.mark.parametrize(
    ("script", "change"),
    [
        ("echo lib/ >> .git/info/exclude; mkdir lib; touch lib/a lib/b; git add -f lib/a", ["lib/a"]),
        ("git worktree add -q .worktrees/other", []),
        ("git config core.autocrlf input; git config core.safecrlf true; printf 'two\\r\\n' > app.txt", ["app.txt"]),
        (ADDED, [".gitmodules", "lib"]),
        (f"{COMMITTED}; git -C lib checkout -q HEAD~; git add lib", ["lib"]),
        (f"{COMMITTED}; git rm -qf lib", [".gitmodules", "lib"]),
    ],
    ids=["ignored but staged", "a worktree inside", "safecrlf", "new submodule", "moved submodule", "gone submodule"],
)
def test_the_change_is_what_git_would_commit(repository, in_place, script, change):
    repository.sh(script)
    job = in_place()

    head = job.workspace.as_it_stands()

    assert sorted(job.git.paths_between(job.base, head)) == change
    assert job.workspace.edits_since(head) == []


def test_an_edit_that_git_cannot_record_is_not_passed_over(repository, in_place):
    repository.commit({".gitattributes": "*.ps1 working-tree-encoding=UTF-16\n"})
    repository.write({"run.ps1": "odd"})

    with pytest.raises(Fault, match=r"cannot record run\.ps1"):
        in_place().workspace.as_it_stands()


def test_another_users_repository_gets_its_own_remedy(repository, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")

    with pytest.raises(Mistake, match=r"belongs to another user.*safe\.directory"):
        find_repository(repository.path)


def test_a_deleted_current_folder_is_named(tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()

    with pytest.raises(Mistake, match="no longer exists"):
        current_folder()
