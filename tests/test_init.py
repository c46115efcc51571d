import json
import subprocess
import sys

import pytest
import yaml
from container.samples import ACTION, SAMPLES, write

from ccx_loop.errors import Mistake
from ccx_loop.onboard.init import WORKFLOW, init

COMMIT = "0123456789abcdef0123456789abcdef01234567"


def steps_of(repo):
    return yaml.safe_load((repo / WORKFLOW).read_text())["jobs"]["ccx-loop"]["steps"]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_kind_of_project_gets_its_toolchain_and_commands(tmp_path, name):
    sample = SAMPLES[name]
    said = init(write(tmp_path, sample.files), ACTION)

    _, *toolchain, ours = steps_of(tmp_path)
    assert f"the {name.partition(',')[0]} recipe" in said
    assert [part for part in sample.toolchain if part not in yaml.safe_dump(toolchain, width=200)] == []
    assert ours["uses"] == ACTION
    assert ours["with"].get("setup_cmd", "").strip() == sample.setup
    assert ours["with"].get("verify_cmd", "").strip() == sample.verify
    assert ("mounts" in ours["with"]) == any(step.get("id") == "toolchain" for step in toolchain)
    assert ("No test command was found" in said) == (not sample.verify)


def test_the_command_says_what_is_left_to_do(tmp_path):
    subprocess.run(["git", "init", "--quiet", write(tmp_path, {"go.mod": ""})], check=True)
    (tmp_path / "cmd").mkdir()
    argv = [sys.executable, "-c", "from ccx_loop.cli import main; main()", "init", "--action", ACTION]
    said = subprocess.run(argv, cwd=tmp_path / "cmd", capture_output=True, text=True, check=True).stdout

    assert said.startswith(
        f"Wrote .github/workflows/ccx-loop.yml: the Go recipe, with {ACTION}.\n"
        "  SETUP_CMD   go mod download\n"
        "  VERIFY_CMD  go test ./...\n\nLeft to do:\n"
    )
    for chore in ("secret set OPENAI_API_KEY", "label create ccx", "create and approve pull requests", "your CI waits"):
        assert chore in said
    assert (tmp_path / WORKFLOW).exists()


def test_it_never_overwrites(tmp_path):
    write(tmp_path, {WORKFLOW: "mine"})

    with pytest.raises(Mistake, match="already exists"):
        init(tmp_path, ACTION)
    assert (tmp_path / WORKFLOW).read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"package.json": "{"}, "package.json cannot be read"),
        ({"pyproject.toml": "["}, "pyproject.toml cannot be read"),
        ({".github": "a file"}, "Could not write"),
    ],
)
def test_a_broken_project_is_named(tmp_path, files, complaint):
    with pytest.raises(Mistake, match=complaint):
        init(write(tmp_path, files), ACTION)
    assert not (tmp_path / WORKFLOW).exists()


@pytest.mark.parametrize("action", ["ccx-loop", "me/ccx-loop", "me/ccx-loop@", "me/ccx-loop@v1\nrun: x", "a.b/c@v1"])
def test_a_malformed_action_is_refused(tmp_path, action):
    with pytest.raises(Mistake, match="--action must be OWNER/REPO@REF"):
        init(tmp_path, action)


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    def install(source):
        files = {"METADATA": "Name: ccx-loop\nVersion: 1\n", "direct_url.json": json.dumps(source)}
        monkeypatch.syspath_prepend(write(tmp_path / "site/ccx_loop-1.dist-info", files).parent)

    return install


@pytest.mark.parametrize("url", ["https://me:secret@github.com/acme/bot.git", "ssh://git@github.com/acme/bot"])
def test_uses_names_the_commit_that_was_installed(tmp_path, installed_from, url):
    installed_from({"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}})
    init(tmp_path, None)

    assert steps_of(tmp_path)[-1]["uses"] == f"acme/bot@{COMMIT}"


@pytest.mark.parametrize(
    "source",
    [
        {"url": "https://git.example.com/acme/bot", "vcs_info": {"commit_id": COMMIT}},
        {"url": "file:///downloads/ccx_loop.whl", "archive_info": {}},
        {"url": "file:///no/such/clone", "dir_info": {}},
    ],
)
def test_an_owner_is_never_guessed(tmp_path, installed_from, source):
    installed_from(source)

    with pytest.raises(Mistake, match="pass --action OWNER/REPO@REF"):
        init(tmp_path, None)
    assert not (tmp_path / WORKFLOW).exists()


def test_a_clone_counts_once_its_commit_is_pushed(tmp_path, installed_from):
    def git(*arguments):
        identity = ["-c", "user.name=me", "-c", "user.email=me@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=clone, text=True).strip()

    (clone := tmp_path / "my clone").mkdir()
    git("init", "--quiet")
    git("commit", "--allow-empty", "--message=First")
    git("remote", "add", "origin", "git@github.com:acme/bot.git")
    installed_from({"url": clone.as_uri(), "dir_info": {}})
    with pytest.raises(Mistake, match="Push ccx-loop"):
        init(tmp_path, None)

    git("update-ref", "refs/remotes/origin/main", "HEAD")
    init(tmp_path, None)
    assert steps_of(tmp_path)[-1]["uses"] == f"acme/bot@{git('rev-parse', 'HEAD')}"
