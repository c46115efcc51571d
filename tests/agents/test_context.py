"""What an agent is given: its briefing, its budget, images and skills."""

import base64
import re
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccx_loop.agents.messages import skill_descriptions
from ccx_loop.agents.timing import Clock, command_seconds
from support.models import Costing, Run, Tokens, Tool
from support.pictures import png
from support.script import PASS, done

FULL = {"claude": Tokens(fresh=990_000), "codex": Tokens(fresh=490_000)}
SKILL = b"---\nname: release\ndescription: Cuts a release.\n---\nSKILL BODY\n"


@pytest.mark.slow
def test_the_briefing_is_sent_once_and_outlives_compaction(agents, models, runtime):
    models.script(implementer=[done(), Costing(Run("ls"), FULL[runtime]), done()])

    first = agents.ask(runtime, briefing="THE RULES")
    shutil.rmtree(agents.folder / "scratch-implementer")
    second = agents.ask(runtime, prompt="MORE", briefing="THE RULES", session=first.session)

    assert (second.failure, len(models.compactions)) == (None, 1)
    assert [seen.text.count("THE RULES") for seen in models.seen] == [1, 1, 1]
    assert ["THE RULES" in seen.prompt for seen in models.seen[:2]] == [True, False]
    for part in ("system", "tools", "instructions"):
        assert models.seen[0].body.get(part) == models.seen[1].body.get(part), "the cached prefix holds"


@pytest.mark.slow
@pytest.mark.parametrize("role", ["implementer", "reviewer"])
def test_what_is_too_long_for_the_cli_to_keep_is_given_again(agents, models, runtime, role):
    long = "a few words " * 10_000 + "THE MIDDLE " + "a few words " * 10_000
    look = Run("ls") if role == "implementer" or runtime == "codex" else Tool("Glob", {"pattern": "*"})

    def answer_once_briefed(seen):
        return (done() if role == "implementer" else PASS) if "THE MIDDLE" in seen.text else look

    models.script(**{role: [Costing(look, FULL[runtime]), *[answer_once_briefed] * 50]})

    reply = agents.ask(runtime, role, **{"briefing" if role == "implementer" else "prompt": long})

    assert (reply.failure, len(models.compactions)) == (None, 1)
    assert "The conversation was summarised" in models.seen[-1].prompt
    assert models.seen[-1].text.count("THE MIDDLE") == 1


@pytest.mark.slow
def test_images_arrive_through_the_gateway_and_on_a_session_from_another_machine(agents, models, runtime):
    agents.by_gateway = True
    models.script(implementer=[done(), done()], reviewer=[PASS])

    session = agents.ask(runtime, images=[png(1), png(2)]).session
    shutil.rmtree(agents.home / f".{runtime}")
    agents.ask(runtime, images=[png(3)], session=session)
    agents.ask(runtime, "reviewer", images=[png(1)])

    arrived = [[red for red in (1, 2, 3) if base64.b64encode(png(red)).decode() in seen.text] for seen in models.seen]
    assert arrived == [[1, 2], [1, 2, 3], [1]]
    assert "THE TASK" in models.seen[0].prompt


@pytest.mark.slow
@pytest.mark.parametrize("role", ["implementer", "reviewer"])
def test_skills_from_base_can_be_used_and_the_trees_own_stay_out(agents, models, runtime, role):
    theirs = SKILL.decode().replace("SKILL BODY", "TREE BODY").replace("Cuts", "TREE")
    agents.write({f"tree/.{tool}/skills/release/SKILL.md": theirs for tool in ("claude", "agents", "codex")})

    def read(name):
        def line(seen):
            path = re.search(r"`(\S+)/NAME/SKILL.md`", seen.text)[1] + f"/release/{name}"
            return Tool("Read", {"file_path": path}) if runtime == "claude" else Run(f"cat {path}")

        return line

    models.script(**{role: [read("SKILL.md"), read("notes/steps.md"), done() if role == "implementer" else PASS]})
    skills = {"release": {"SKILL.md": SKILL, "notes/steps.md": b"THE STEPS"}}

    agents.ask(runtime, role, "Use $release or /release.", briefing="THE RULES", skills=skills)

    assert "- release: Cuts a release." in models.seen[0].prompt
    assert "SKILL BODY" not in models.seen[0].text
    assert all(words in models.seen[-1].text for words in ("SKILL BODY", "THE STEPS"))
    assert "TREE" not in models.seen[-1].text


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        (SKILL, {"x": "Cuts a release."}),
        (b"\xef\xbb\xbf" + SKILL.replace(b"\n", b"\r\n"), {"x": "Cuts a release."}),
        (b'---\ndescription: "Cuts: a release."\nname: x\n---\n', {"x": "Cuts: a release."}),
        (b"---\ndescription: >-\n  Cuts a\n\n  release.\nname: x\n---\n", {"x": "Cuts a release."}),
        (b"No front matter.\ndescription: no", {"x": ""}),
        (b"---\ndescription: Deploys.\ndisable-model-invocation: true\n---\n", {}),
    ],
)
def test_a_skills_description(text, listed):
    assert skill_descriptions({"x": {"SKILL.md": text}, "no-skill": {"README.md": text}}) == listed


@given(st.binary() | st.text().map(lambda text: f"---\ndescription: {text}\n---".encode(errors="replace")))
def test_any_description_stays_on_one_line(text):
    assert all(len(words.splitlines()) <= 1 for words in skill_descriptions({"x": {"SKILL.md": text}}).values())


def test_a_ten_minute_suite_run_twice_a_turn_fits_four_turns():
    left = 45 * 60
    for _ in range(4):
        assert command_seconds(600, left, 1800) == 1200
        clock = Clock(left, 600, now=0)
        for minute, in_command in ((2, True), (12, False), (14, True), (24, False), (25, False)):
            clock.tick(minute * 60, in_command)
        left = clock.left

    assert left == 25 * 60


@pytest.mark.parametrize(
    ("build", "left", "limit", "counted"),
    [(5, 2700, 120, 105), (600, 2700, 1200, 0), (1500, 2700, 1800, 0), (None, 2700, 600, 600), (5, 90, 30, 15)],
)
def test_a_command_that_hangs_costs_little(build, left, limit, counted):
    clock = Clock(left, build, now=0)
    clock.tick(0, in_command=True)
    clock.tick(command_seconds(build, left, verify_seconds=1800), in_command=False)

    assert (command_seconds(build, left, 1800), clock.counted) == (limit, counted)


@pytest.mark.slow
def test_the_agent_knows_its_budget_and_its_tests_do_not_count(agents, models, runtime):
    agents.set(VERIFY_CMD="sleep 2")
    models.script(implementer=[Run("sleep 2"), done()])
    began = time.monotonic()

    reply = agents.ask(runtime, seconds=2700, budget_usd=7.5, build_seconds=600)

    assert "You have 45 min and $7.50 left, and a command may take 20 min." in models.seen[0].prompt
    assert 0 < reply.call.seconds < time.monotonic() - began - 1.5


@pytest.mark.slow
def test_a_test_that_hangs_is_ended_and_the_turn_goes_on(agents, models):
    agents.set(VERIFY_CMD="sh check.sh", VERIFY_MINUTES="0.02")
    agents.write({"tree/check.sh": "sleep 300"})
    models.script(implementer=[Run("sh check.sh"), done()])

    assert agents.ask("claude", build_seconds=0.1).failure is None
    assert "timed out" in models.seen[-1].text


@pytest.mark.slow
def test_codex_implements_at_a_high_effort_unless_the_user_chose_one(agents, models):
    models.script(implementer=[done()] * 3)

    agents.ask("codex")
    agents.write({"home/.codex/config.toml": 'model_reasoning_effort = "medium"'})
    agents.ask("codex")
    agents.set(CODEX_EFFORT="xhigh")
    agents.ask("codex")

    assert [seen.body["reasoning"]["effort"] for seen in models.seen] == ["high", "medium", "xhigh"]
