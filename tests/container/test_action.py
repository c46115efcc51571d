"""The shipped workflows and action.yml, run by act in the real image, through both real CLIs."""

import json
import os
import signal
import time

import pytest

from support.models import Hang, Run, Write

from .engine import wait_for
from .stories import DONE, FIXED, PASS, PROJECT, fixed, issues, labelled, shipped

pytestmark = pytest.mark.container

SETTLED = "Main Settle a run that was killed"


def test_a_label_ends_in_a_finished_pull_request(runner, github, models):
    models.script(
        implementer=[
            Write("total.js", FIXED.replace("0)", "1 - 1)")),
            DONE,
            Run("sed -i 's/1 - 1/0/' *.js"),
            fixed("F1"),
        ],
        reviewer=[Run("cat total.js"), issues("Write 0 as 0"), PASS],
    )
    job = runner.run(shipped(), labelled(github))

    (pull,) = github.pulls
    assert job.succeeded
    assert not pull.draft
    assert github.git("show", f"{pull.head}:total.js") == FIXED.strip()
    assert [{seen.runtime for seen in models.asked(role)} for role in ("implementer", "reviewer")] == [
        {"claude"},
        {"codex"},
    ]
    (uploaded,) = job.artifacts
    assert json.loads((uploaded / "result.json").read_text())["outcome"] == "passed"
    assert "Summary - ### ✅ Passed" in job.log
    assert SETTLED not in job.log
    assert runner.leftovers() == []


def test_later_steps_get_the_outputs_and_may_use_the_checkout_and_the_run_folder(runner, github, models):
    models.script(implementer=[Write("total.js", FIXED), DONE], reviewer=[PASS])
    later = {
        "env": {"OUTPUTS": "${{ toJSON(steps.ccx.outputs) }}", "RUN_DIR": "${{ steps.ccx.outputs.run_dir }}"},
        "run": """
            echo "$OUTPUTS" > ~/outputs.json
            git apply "$RUN_DIR/change.patch"
            git -c user.name=later -c user.email=later@example.com commit --all --message later
            rm -r "$RUN_DIR"
        """,
    }
    job = runner.run(shipped("one-vendor", after=[later]), labelled(github))

    (pull,) = github.pulls
    outputs = json.loads((job.home / "outputs.json").read_text())
    assert job.succeeded
    assert float(outputs.pop("cost_usd")) > 0
    assert outputs.pop("run_dir")
    assert outputs == {
        "outcome": "passed",
        "rounds": "1",
        "branch": "ccx/issue-1",
        "pr_number": "2",
        "pr_url": f"{github.server_url}/{github.repository}/pull/2",
        "commit": github.head_sha(pull),
    }
    assert {seen.runtime for seen in models.seen} == {"claude"}


@pytest.mark.parametrize(("inputs", "rounds"), [({}, 2), ({"max_rounds": 1}, 1)], ids=["env", "with-beats-env"])
def test_max_rounds(runner, github, models, inputs, rounds):
    edit = Run("echo // more >> total.js")
    models.script(
        implementer=[edit, DONE, edit, fixed("F1"), edit, fixed("F2")], reviewer=[issues("One"), issues("Two")]
    )
    job = runner.run(shipped(env={"MAX_ROUNDS": 2}, **inputs), labelled(github))

    assert (job.outputs["outcome"], job.outputs["rounds"]) == ("unresolved", str(rounds))
    assert len(models.asked("reviewer")) == rounds


def test_a_token_in_env_is_used_instead_of_the_jobs(runner, github):
    github.commit(PROJECT)
    issue = github.open_issue("A question", "")
    runner.run(shipped(env={"GITHUB_TOKEN": github.pat}), github.comment(issue, "/ccx help"))

    assert [comment.author for comment in issue.comments] == ["maintainer", "maintainer"]


def test_a_wrong_setting_fails_the_job_and_is_named(runner, github):
    job = runner.run(shipped(max_rounds="many"), labelled(github))

    assert not job.succeeded
    assert "MAX_ROUNDS must be a whole number" in job.log
    assert SETTLED not in job.log


def test_a_manual_run_checks_the_set_up_and_spends_nothing(runner, github, models):
    github.commit(PROJECT)
    job = runner.run(shipped(), github.dispatch())

    assert job.succeeded
    assert "Summary - ### ✅ Ready: no token was spent" in job.log
    assert models.seen == []


def at_work(runner, github, models):
    """A job whose implementer has made an edit, and now waits for a model that never answers."""
    models.script(implementer=[Write("total.js", FIXED), Hang()])
    job = runner.start(shipped(), labelled(github))
    wait_for(lambda: len(models.seen) == 2 or job.act.poll() is not None, "the implementer's second request")
    (status,) = github.threads[1].comments
    assert "⏳" in status.body
    return job, status


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_cancelled_job_finalises_its_comment_in_time(runner, github, models, number):
    job, status = at_work(runner, github, models)
    os.kill(job.launcher(), number)
    signalled = time.monotonic()
    wait_for(lambda: "Stopped" in status.body, "the final status comment")

    assert time.monotonic() - signalled < 7
    assert job.wait().outputs["outcome"] == "stopped"
    assert "a + b, 0" in (job.artifacts[0] / "change.patch").read_text()
    assert SETTLED not in job.log
    assert runner.leftovers() == []


@pytest.mark.parametrize("victim", ["launcher", "container"])
def test_a_killed_job_is_settled_by_the_always_step(runner, github, models, victim):
    job, status = at_work(runner, github, models)
    if victim == "launcher":
        os.kill(job.launcher(), signal.SIGKILL)
    else:
        runner.docker("kill", *runner.containers())
    job.wait()

    assert not job.succeeded
    assert SETTLED in job.log
    assert "Stopped: the job ended before it could finish" in status.body
    assert job.outputs["outcome"] == "stopped"
    assert (job.artifacts[0] / "result.json").exists()
    assert runner.leftovers() == []
