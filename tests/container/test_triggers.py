"""Which events the shipped job's filter lets into the queue, as act evaluates it."""

import pytest
import yaml

from .stories import PROJECT, shipped

pytestmark = pytest.mark.container


@pytest.fixture
def starts(runner):
    workflow = yaml.safe_load(shipped())
    workflow["on"] = workflow.pop(True)
    workflow["jobs"]["ccx-loop"]["steps"] = [{"run": "touch ~/started"}]

    def check(event, **variables):
        job = runner.run(yaml.safe_dump(workflow), event, **variables)
        assert job.succeeded
        return (job.home / "started").exists()

    return check


@pytest.fixture
def issue(github):
    github.commit(PROJECT)
    return github.open_issue("A request", "/ccx in a description is no command")


@pytest.fixture
def pull(github, issue):
    github.commit({"total.js": "// changed\n"}, branch="ccx/issue-1")
    return github.open_pull("ccx/issue-1", "The bot's", "")


def test_only_the_trigger_label_starts_a_job(starts, github, issue, pull):
    assert starts(github.label(issue))
    assert starts(github.label(pull))
    assert not starts(github.label(issue, "bug"))
    assert not starts(github.label(pull, "bug"), CCX_LISTEN="all")
    assert starts(github.label(issue, "robot"), CCX_TRIGGER_LABEL="robot")
    assert not starts(github.label(issue), CCX_TRIGGER_LABEL="robot")


def test_a_command_starts_a_job_and_other_talk_does_not(starts, github, issue):
    for body in ("/ccx go", "/claude", "/Codex go", "/assistant", "/cligate why?", "/runtime", "Hm.\r\n/ccx continue"):
        assert starts(github.comment(issue, body)), body
    for body in ("Thanks!", "See src/runtime and openai/codex.", "> /ccx go\n\nWhy?", "/retest"):
        assert not starts(github.comment(issue, body)), body


def test_bots_and_strangers_start_nothing(starts, github, issue):
    assert not starts(github.comment(issue, "/ccx help\n<!-- ccx-loop reply -->"))
    assert not starts(github.comment(issue, "/ccx go", by="github-actions[bot]"))
    event = github.comment(issue, "/ccx go", by="stranger")
    assert not starts(event)
    event.payload["repository"]["private"] = True  # where a member's association may be hidden
    assert starts(event)


def test_reviews(starts, github, pull):
    github.commit({"total.js": "// mine\n"}, branch="feature")
    theirs = github.open_pull("feature", "A person's", "")

    assert starts(github.review(pull, "", inline=[("total.js", 1, "Rename it.")]))
    assert starts(github.reply(pull, pull.review_comments[0], "/ccx fix"))
    assert not starts(github.reply(pull, pull.review_comments[0], "I see."))
    assert not starts(github.review(pull, "Good.", state="approved"))
    assert not starts(github.review(theirs, "Rename it."))
    assert starts(github.review(theirs, "/ccx rename it", state="commented"))


def test_listening_to_all_hears_plain_comments_on_pull_requests_only(starts, github, issue, pull):
    assert starts(github.comment(pull, "Smaller, please."), CCX_LISTEN="all")
    assert not starts(github.comment(pull, "Smaller, please."))
    assert not starts(github.comment(issue, "Smaller, please."), CCX_LISTEN="all")
    assert not starts(github.review(pull, "", state="approved"), CCX_LISTEN="all")
