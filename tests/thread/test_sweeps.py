"""The two-round story, with each call failing in turn, and with the bot killed at each step."""

import itertools
import sys
import threading

import pytest

from support.github import Failure
from support.models import Hang
from support.script import PASS, defect, greet, issues, two_rounds, wait_until

pytestmark = pytest.mark.slow

STATE = "refs/ccx-loop/1"
# How often the story makes each call. Status edits are merged when steps are quick, so only the first few are certain.
CALLS = {
    "GET /collaborators/N/permission": 1,
    "DELETE /issues/N/labels/ccx": 1,
    "GET /issues/N/comments": 1,
    "POST /issues/N/comments": 2,
    "PATCH /issues/comments/N": 4,
    "POST /pulls": 1,
    "GET /pulls/N": 1,
    "PATCH /pulls/N": 1,
    "POST /statuses/N": 3,
    "POST /pulls/N/reviews": 2,
    "GET /pulls/N/comments": 1,
    "POST /pulls/N/comments/N/replies": 1,
    "POST /graphql": 3,
    "push": 12,
}


def kind_of(call):
    if call.kind == "push":
        return "push"
    parts = call.path.removeprefix("/repos/example/project").split("/")
    return f"{call.method} " + "/".join("N" if p.isdigit() or len(p) == 40 or p == "maintainer" else p for p in parts)


def assert_finished_and_said_once(site):
    assert (len(site.hub.pulls), site.file("greeting.txt")) == (1, "hello, world")
    assert (site.pull.draft, site.status) == (False, "success")
    assert (len(site.pull.reviews), len(site.pull.review_comments), len(site.posts("summary"))) == (2, 2, 1)
    assert site.posts("status running") == []
    assert site.hub.git("rev-list", "--count", "main..ccx/issue-1") == "2"


def test_the_sweep_knows_every_call_of_the_story(site, models):
    two_rounds(models)

    site.label(SUMMARY_MODEL=None)

    made = [kind_of(call) for call in site.hub.calls]
    assert {kind: made.count(kind) for kind in made} | {"PATCH /issues/comments/N": 4} == CALLS


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize(("kind", "nth"), [(kind, n) for kind, count in CALLS.items() for n in range(count)])
def test_one_call_fails(site, models, kind, nth, after):
    two_rounds(models)
    turns = itertools.count()
    site.hub.fault = lambda call: Failure(after=after) if kind_of(call) == kind and next(turns) == nth else None

    job = site.label(SUMMARY_MODEL=None)

    assert 502 in [call.status for call in site.hub.calls]
    assert job.outcome == "passed"
    assert_finished_and_said_once(site)
    assert (len(site.issue.comments), len(site.pull.comments)) == (1, 1)
    assert "+hello, world" in job.file("change.patch")


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("save", range(1, CALLS["push"]))
def test_killed_around_each_save_continue_finishes_the_job(site, models, save, after):
    """Each step ends in a save, so dying just before one is dying within that step."""
    two_rounds(models)
    saves, killed = itertools.count(), threading.Event()

    def kill(call):
        if call.kind == "push" and next(saves) == save:
            job.kill()
            killed.set()
            return Failure(after=after)
        return None

    site.hub.fault = kill
    job = site.start(site.hub.label(site.issue), SUMMARY_MODEL=None)
    assert killed.wait(60)
    wait_until(lambda: all(call.status for call in site.hub.calls))
    job.settle()
    assert site.posts("status running") == []
    script_only_what_is_left(models, site.state()["record"])

    site.say("/ccx continue", SUMMARY_MODEL=None)

    assert_finished_and_said_once(site)


def script_only_what_is_left(models, record):
    """Asking for a finished step again would run off the end of the script, and fail the story."""
    commits = (
        0
        if not record or not record["files"]
        else 2
        if record["findings"][:1] and record["findings"][0]["decisions"]
        else 1
    )
    turns = [greet("hello world"), greet("hello, world", F1="FIXED")][commits:]
    reviews = [issues(defect()), PASS][len(record["rounds"]) if record else 0 :]
    models.script(implementer=itertools.chain(*turns), reviewer=reviews)


def test_killed_while_an_agent_works(site, models):
    models.script(implementer=[Hang()])
    job = site.start(site.hub.label(site.issue))
    wait_until(lambda: models.seen and site.posts("status running"))

    job.kill()
    job.settle()

    assert "the job ended before it could finish" in site.posts("status final")[0]
    two_rounds(models)
    site.say("/ccx continue")
    assert_finished_and_said_once(site)


CRASHING = """
import runpy
from ccx_loop.loop.steps import Steps
Steps.{step} = lambda *_: 1 / 0
runpy.run_module("ccx_loop.demo.scratch", run_name="__main__")
"""


@pytest.mark.parametrize("step", ["baseline", "implement", "verify", "review", "adjudicate", "evidence", "summarise"])
def test_a_bug_in_any_step_leaves_a_final_status_and_a_run_to_continue(site, models, step):
    two_rounds(models)

    job = site.start(site.hub.label(site.issue), argv=[sys.executable, "-c", CRASHING.format(step=step)])

    assert job.process.wait(60) == 1
    (status,) = site.posts("status")
    assert status.startswith("**💥 Error: ccx-loop hit an unexpected ZeroDivisionError")
    assert "[Job log](" in status
    assert "ZeroDivisionError" in job.file("crash.log")
    assert site.say("/ccx continue").outcome == "passed"
