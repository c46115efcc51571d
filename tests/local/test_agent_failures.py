"""Agents that hang, crash, or are turned away by their provider."""

import itertools
import os
import signal
from pathlib import Path

import pytest

from support.models import Break, Costing, Hang, Refuse, Remark, Run, Say, Tokens, Write
from support.script import PASS, done, greet, wait_until

WRONG_KEY = Refuse(401, {"type": "authentication_error", "message": "invalid key"})
RESET = 1_900_000_000
FIVE_HOUR_LIMIT = Refuse(
    429,
    {"type": "rate_limit_error", "message": "limit"},
    {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(RESET),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "retry-after": "7200",
    },
)


@pytest.mark.slow
@pytest.mark.parametrize(("role", "secret"), [("implementer", "ANTHROPIC_API_KEY"), ("reviewer", "OPENAI_API_KEY")])
def test_a_wrong_key_is_named_without_waiting_for_retries(project, models, role, secret):
    models.script(**{"implementer": greet("hello world"), role: [WRONG_KEY]})

    ran = project.run()

    assert ran.code == 1
    assert f"refused {secret}" in ran.out
    assert "Renew that secret" in ran.out
    assert len(models.asked(role)) <= 2


@pytest.mark.slow
def test_a_usage_limit_after_half_an_edit_names_the_reset_time_and_keeps_the_work(project, models):
    subscription = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-made-up"}
    models.script(implementer=[Write("greeting.txt", "half\n"), FIVE_HOUR_LIMIT])

    ran = project.run(**subscription)

    assert ran.code == 8
    assert "usage limit" in ran.out
    assert "2030-03-17 17:46 UTC" in ran.out
    assert "+half" in ran.patch

    models.script(implementer=greet("hello world"), reviewer=[PASS])
    assert project.run("run", "--continue", **subscription).code == 0
    assert "half" in models.asked("implementer")[-1].text, "the same session goes on"


@pytest.mark.slow
def test_the_reviewers_usage_limit_stops_the_run_too(project, models):
    limit = Refuse(429, {"type": "usage_limit_reached", "message": "limit", "resets_at": RESET})
    models.script(implementer=greet("hello world"), reviewer=[limit])

    ran = project.run()

    assert ran.code == 8
    assert "Codex reached a usage limit" in ran.out
    assert "2030" in ran.out


@pytest.mark.slow
def test_an_agent_that_hangs_is_ended_at_the_deadline(project, models):
    models.script(implementer=[Hang()])

    ran = project.run(MAX_MINUTES="0.02")

    assert ran.code == 8
    assert "timed out: MAX_MINUTES is 0.02" in ran.out


@pytest.mark.slow
def test_ctrl_c_keeps_the_work_and_ends_what_the_agent_started(project, models, tmp_path):
    project.commit({"check.sh": f"[ ! -e new.txt ] || {{ setsid sleep 300 & echo $! > {tmp_path}/pid; }}\n"})
    models.script(implementer=[Write("new.txt", "half\n"), Run("sh check.sh"), Hang()])
    process = project.start()
    wait_until(lambda: len(models.seen) == 3)

    process.send_signal(signal.SIGINT)
    ran = project.finish(process)

    assert (ran.code, ran.result["outcome"]) == (8, "stopped")
    assert "cancelled" in ran.out
    assert "+half" in ran.patch
    assert ran.result["cost_usd"] > 0
    stray = Path("/proc", (tmp_path / "pid").read_text().strip(), "cmdline")
    wait_until(lambda: not stray.exists() or not stray.read_bytes(), seconds=5)


@pytest.mark.slow
def test_an_agent_that_crashes_leaves_the_patch_and_a_remedy(project, models):
    def kill_the_cli(_):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        (cli,) = (child for child in children if Path("/proc", child, "exe").resolve().name == "claude")
        os.kill(int(cli), signal.SIGKILL)
        return Hang()

    models.script(implementer=[Write("greeting.txt", "half\n"), kill_the_cli])
    process = project.start()
    ran = project.finish(process)

    assert ran.code == 1
    assert "Claude Code failed: exit 137" in ran.out
    assert "+half" in ran.patch


@pytest.mark.slow
def test_an_implementer_that_forgets_the_schema_is_reminded(project, models):
    models.script(implementer=[Write("greeting.txt", "hi\n"), Say("All done!"), done()], reviewer=[PASS])

    assert project.run(IMPLEMENTER="codex").code == 0
    assert "could not be used" in models.asked("implementer")[-1].prompt


@pytest.mark.slow
def test_a_build_that_hangs_is_red(project, models):
    models.script(implementer=[*greet("slow"), done()], reviewer=[PASS])

    ran = project.run(VERIFY_CMD="! grep -q slow greeting.txt || sleep 300", VERIFY_MINUTES="0.02")

    assert ran.code == 5
    assert "timed out" in ran.out


@pytest.mark.slow
def test_a_review_is_never_green_from_a_remark_or_past_the_cap_but_outlasts_an_overload(project, models):
    models.script(implementer=greet("hello world"), reviewer=[Remark(refusal="I cannot help with that."), Remark()])
    refused = project.run()
    assert (refused.code, refused.result["outcome"]) == (1, "error")

    models.script(reviewer=itertools.repeat(Costing(Run("sleep 1"), Tokens(fresh=1000, output=600_000))))
    long = project.run("run", "--continue")
    assert (long.code, long.result["outcome"]) == (8, "stopped")
    assert long.result["cost_usd"] == pytest.approx(12, rel=0.01)

    models.script(reviewer=[Break({"code": "server_is_overloaded", "message": "Overloaded"}), PASS])
    assert project.run("run", "--continue").code == 0


@pytest.mark.slow
def test_a_session_that_the_provider_cannot_decrypt_is_rebuilt(project, models):
    undecryptable = Refuse(400, {"code": "invalid_encrypted_content", "message": "Not verified."}, seconds=0)
    models.script(implementer=[Run("ls"), undecryptable, undecryptable, *greet("hello world")], reviewer=[PASS])

    assert project.run(IMPLEMENTER="codex").code == 1
    assert project.run("run", "--continue", IMPLEMENTER="codex").code == 0

    rebuilt = models.asked("implementer")[3]
    assert "Greet the world" in rebuilt.prompt
    assert "encrypted_content" not in str(rebuilt.body["input"])


@pytest.mark.slow
def test_each_allow_flag_adds_a_command(project, models):
    commands = [Run(f"{shell} -c 'echo {shell}-$((6 * 7))'") for shell in ("sh", "bash")]
    models.script(implementer=[*commands, *greet("hello world")], reviewer=[PASS])

    assert project.run("run", "--allow", "sh -c", "--allow", "bash -c").code == 0
    assert {"sh-42", "bash-42"} <= set(models.asked("implementer")[-1].text.splitlines())
