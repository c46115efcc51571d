"""Providers that fail for a while, or for good, and answers that are none."""

import calendar
import socket
import threading
import time

import pytest

from ccx_loop.agents import SessionLost
from ccx_loop.agents.trouble import Outage, Trouble, given_up
from ccx_loop.errors import Fault, Stopped
from support.models import Break, Costing, Refuse, Remark, Run, Tokens
from support.script import PASS, done, wait_until

OVERLOADED = {"type": "overloaded_error", "code": "server_is_overloaded", "message": "Overloaded"}
TOO_MANY = {"type": "rate_limit_error", "message": "Slow down"}
BROKEN = {"type": "api_error", "message": "Broken"}


def once(status, error, **headers):
    return Refuse(status, error, {name.replace("_", "-"): value for name, value in headers.items()}, seconds=0)


@pytest.mark.parametrize(
    ("troubles", "seconds_left", "borne"),
    [
        ([(0, "failing", 1), (10, "failing", 8)], 900, True),
        ([(0, "failing", 1), (560, "failing", 30)], 900, True),
        ([(0, "failing", 1), (580, "failing", 30)], 900, False),
        ([(0, "failing", 1), None, (580, "failing", 30)], 900, True),
        ([(0, "rate_limited", 75)], 900, True),
        ([(0, "rate_limited", 75)], 60, False),
        ([(0, "rate_limited", 3600)], 9000, False),
        ([(0, "unreachable", 1), (40, "unreachable", 30)], 900, False),
        ([None, (0, "unreachable", 1), (400, "unreachable", 30)], 900, True),
    ],
)
def test_how_long_trouble_is_borne(troubles, seconds_left, borne):
    """None stands for a whole response."""
    outage = Outage()
    for each in troubles:
        verdict = outage.bearable(Trouble(each[1], "", each[2]), each[0], seconds_left) if each else outage.end()

    assert verdict == borne


@pytest.mark.parametrize(
    ("trouble", "kind", "words"),
    [
        (Trouble("failing", "Overloaded.", 30), None, "Acme kept failing: Overloaded. Try again later."),
        (Trouble("failing", "Overloaded", 300), "time", "MAX_MINUTES ran out while Acme was failing"),
        (Trouble("rate_limited", "429", 30), "usage_limit", "have the limit raised"),
        (Trouble("rate_limited", "429", 6 * 3600), "usage_limit", "It resets no sooner than 20"),
        (Trouble("unreachable", "no route", 30), None, "Check the network, and ACME_URL."),
    ],
)
def test_what_is_said_of_trouble_that_did_not_pass(trouble, kind, words):
    problem = given_up(trouble, "Acme", "ACME_URL", seconds_left=100)

    assert (problem.kind if isinstance(problem, Stopped) else None) == kind
    assert words in str(problem)


@pytest.mark.slow
def test_passing_trouble_is_ridden_out_and_nothing_is_done_twice(agents, models, runtime, either_way):
    step = Run("echo step >> steps.txt")
    agents.set(ALLOW="echo")
    models.script(
        implementer=[
            *[once(529, OVERLOADED)] * 3,
            step,
            once(500, BROKEN),
            once(429, TOO_MANY),
            step,
            Break(OVERLOADED),
            step,
            once(429, TOO_MANY, retry_after="1"),
            Break(),
            done("All there."),
        ]
    )

    reply = agents.ask(runtime, briefing="THE RULES")

    assert (reply.failure, (agents.tree / "steps.txt").read_text()) == (None, "step\n" * 3)
    assert "All there." in reply.answer
    last = models.seen[-1].text
    assert (last.count("THE RULES"), last.count("THE TASK"), last.count("echo step")) == (1, 1, 3)
    assert any("Trying again in" in line for line in agents.told)
    assert "127.0.0.1" not in "".join(agents.told)


@pytest.mark.slow
def test_a_reviewer_is_resumed_too_and_leaves_no_session_behind(agents, models, runtime):
    gives_up = [Break(OVERLOADED)] if runtime == "codex" else [Refuse(500, BROKEN, {"x-should-retry": "false"}, 0)]
    models.script(reviewer=[*gives_up, PASS])

    reply = agents.ask(runtime, "reviewer")

    assert "PASS" in reply.answer
    assert "You were interrupted" in models.seen[-1].prompt
    assert models.seen[-1].text.count("THE TASK") == 1
    assert not [path for path in agents.home.rglob("*.jsonl") if "THE TASK" in path.read_text()]


@pytest.mark.slow
def test_trouble_while_codex_makes_room_for_a_message_does_not_lose_the_message(agents, models):
    models.script(implementer=[Costing(done(), Tokens(fresh=490_000)), done()])
    session = agents.ask("codex").session
    models.compaction_lines = [Break(OVERLOADED)]

    assert agents.ask("codex", prompt="THE NEXT TASK", session=session).failure is None
    assert len(models.compactions) == 2
    assert models.seen[-1].text.count("THE NEXT TASK") == 1


@pytest.mark.slow
def test_a_limit_that_lasts_stops_at_once_with_its_reset_time(agents, models, runtime):
    models.script(implementer=[Refuse(429, TOO_MANY, {"retry-after": "7200"})])

    failure = agents.ask(runtime).failure

    assert (failure.kind, len(models.seen)) == ("usage_limit", 1)
    resets = calendar.timegm(time.strptime(failure.remedy, "It resets at about %Y-%m-%d %H:%M UTC."))
    assert 7000 < resets - time.time() < 9500, "Claude Code adds up to a quarter"


@pytest.mark.slow
def test_trouble_ends_with_the_runs_time_and_names_the_provider_not_the_gateway(agents, models, runtime):
    agents.by_gateway = True
    models.script(implementer=[Refuse(429, TOO_MANY, {"retry-after": "75"})], summariser=[Refuse(529, OVERLOADED)])

    limited = agents.ask(runtime, seconds=70).failure
    failing = agents.ask(runtime, "summariser").failure

    assert limited.kind == "usage_limit"
    assert failing.cause.startswith({"claude": "Anthropic", "codex": "OpenAI"}[runtime] + " kept failing")
    assert "127.0.0.1" not in f"{limited} {failing}"


@pytest.mark.slow
def test_a_wrong_address_is_named(agents, runtime, either_way):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        agents.set(ANTHROPIC_BASE_URL=address, OPENAI_BASE_URL=address)
        failure = agents.ask(runtime, "summariser").failure

    assert "could not be reached" in failure.cause
    assert "_BASE_URL" in failure.remedy


@pytest.mark.slow
def test_a_stop_is_heard_while_waiting(agents, models):
    models.script(reviewer=[Break(OVERLOADED)] * 9)

    def stop():
        wait_until(lambda: any("Trying again" in line for line in agents.told))
        agents.stop_switch.request(Stopped("command", "Stopped."))

    threading.Thread(target=stop, daemon=True).start()

    assert agents.ask("codex", "reviewer").failure.kind == "command"


@pytest.mark.slow
def test_a_model_that_is_not_served_is_not_swapped_for_an_older_one(agents, models):
    models.script(implementer=[Refuse(404, {"type": "not_found_error", "message": "model: claude-opus-5-6"})])

    assert "CLAUDE_MODEL" in agents.ask("claude").failure.remedy
    assert {seen.model for seen in models.seen} == {"claude-opus-5-6"}


@pytest.mark.slow
def test_codexs_opening_remark_is_no_verdict(agents, models):
    models.script(reviewer=[Remark(), Run("ls"), Remark(refusal="I cannot help with that.")])

    assert [agents.ask("codex", "reviewer").answer for _ in range(2)] == ["", ""]


@pytest.mark.slow
def test_a_session_that_the_provider_cannot_decrypt_is_lost_not_failed(agents, models):
    undecryptable = Refuse(400, {"code": "invalid_encrypted_content", "message": "It could not be verified."})
    models.script(implementer=[undecryptable])

    first = agents.ask("codex")
    again = agents.ask("codex", session=first.session)

    assert (type(first.failure), type(again.failure)) == (Fault, SessionLost)
