"""What counts as a command, and where each goes in each state."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccx_loop.chat.commands import Command, parse
from ccx_loop.chat.routing import route
from ccx_loop.chat.state import State
from ccx_loop.core.builds import Build
from ccx_loop.core.files import FileChange
from ccx_loop.record import Ending, Finding, Record, Request, Round, Run


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("/ccx make it smaller", [Command("message", "make it smaller")]),
        ("/CCX  Stop.\r\n", [Command("stop")]),
        ("/ccx stop using globals", [Command("message", "stop using globals")]),
        ("/ccx stop\n\nThis is going wrong.", [Command("stop")]),
        ("/ccx continue\n\nAlso rename it.", [Command("message", "continue\n\nAlso rename it.")]),
        ("/ccx review F1", [Command("message", "review F1")]),
        ("/ccx fix f1, F3 and F1", [Command("fix", ids=("F1", "F3"))]),
        ("/ccx fix F1\n\nKeep the API.", [Command("fix", "Keep the API.", ("F1",))]),
        ("/ccx fix the typo", [Command("message", "fix the typo")]),
        ("/ccx fix\n\n- the parser", [Command("message", "fix\n\n- the parser")]),
        ("/ccx dismiss F2\n/ccx fix F1", [Command("dismiss", ids=("F2",)), Command("fix", ids=("F1",))]),
        ("/ccx\nuse this:\n```\n/ccx stop\n```", [Command("message", "use this:\n```\n/ccx stop\n```")]),
        ("> too slow\n\n/ccx speed it up", [Command("message", "> too slow\n\nspeed it up")]),
        ("/ccx", [Command("help")]),
        ("/codex try again", [Command("codex", "try again")]),
        ("/cligate why?", [Command("assistant", "why?")]),
        ("/assistant", [Command("assistant")]),
        ("/runtime", [Command("runtime")]),
    ],
)
def test_what_people_write(written, meant):
    assert parse(written) == meant


@pytest.mark.parametrize(
    "written",
    [
        "try /ccx stop",
        "/ccxyz stop",
        "/claude/settings.json is wrong",
        "> /ccx stop",
        "> quoted\n/ccx stop",
        "`/ccx stop`",
        "`code\n/ccx stop\n`",
        "    /ccx stop",
        "~~~\n/ccx stop\n~~~",
        "<!--\n/ccx stop\n-->",
        "- /ccx stop",
    ],
)
def test_what_is_no_command(written):
    assert parse(written) == []


@given(st.text(st.characters(exclude_characters="/\r", exclude_categories=["Cs"])).map(str.strip))
def test_a_message_arrives_word_for_word(words):
    assert parse(f"/ccx please\n\n{words}") == [Command("message", f"please\n\n{words}".strip())]


@given(
    st.lists(st.sampled_from(["/ccx", "/codex", " ", "\n", "\r", "fix", "F1", "`", ">", "\ue0001\ue000", "\x0b", "*"]))
)
def test_any_text_parses_and_a_quotation_of_it_never_does(pieces):
    written = "".join(pieces)

    assert all(isinstance(command, Command) for command in parse(written))
    assert parse("\n".join(f"> {line}" for line in re.split(r"[\r\n]", written))) == []


def state_where(*, finding=None, exit_code=0, ending=None, state=None, **record):
    build = Build(commit="head", stage="verify", exit_code=exit_code, seconds=1, output="", log="")
    about = {
        "id": "F1",
        "round": 1,
        "by": "codex",
        "severity": "low",
        "path": "a",
        "line": 1,
        "title": "",
        "detail": "",
    }
    fields = {
        "run": Run(kind="request", trigger="label", start="base", ending=ending),
        "step": "done",
        "files": [FileChange(path="a", status="added")],
        "builds": [build],
        "rounds": [Round(number=1, commit="head", reviewer="codex", implementer="claude", build=build, verdict="PASS")],
        "findings": [Finding(**about, state=finding)] if finding else [],
    }
    made = Record(id="id", request=Request(title="", text="", source=""), base="base", head="head", **fields | record)
    return State(record=made, handled=["label"], **state or {})


STATES = {
    "nothing yet": State(),
    "passed": state_where(),
    "disputed": state_where(finding="rejected"),
    "unresolved": state_where(finding="open"),
    "failing": state_where(exit_code=1),
    "stopped or error": state_where(step="review", ending=Ending(outcome="stopped", cause="cost", message="")),
    "question": state_where(step="implement", question="Which?", state={"mode": "assistant"}),
    "approval": state_where(finding="open", awaiting_approval=True, state={"mode": "assistant"}),
    "assistant mode": state_where(state={"mode": "assistant"}),
    "assistant asked": state_where(state={"assistant_asked": True}),
}
WORDS = {
    "work": "to the implementer",
    "guide": "answers it",
    "advise": "to the assistant",
    "start": "starts the request",
    "resume": "resumes",
    "fix": "fixes",
    "dismiss": "dismisses",
    "reply": "declined",
}


def documented_table():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    rows = [
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in re.search(r"\| State .*?\n\n", manual, re.S)[0].split("\n")
    ]
    return {
        (row[0], written): cell for row in rows[2:] if row for written, cell in zip(rows[0][1:], row[1:], strict=True)
    }


def test_the_manuals_table_is_what_happens_in_every_state():
    table = documented_table()

    assert {state for state, _ in table} == set(STATES)
    assert table == {(state, words): WORDS[route(*parse(words), STATES[state]).do] for state, words in table}


@pytest.mark.parametrize(
    ("written", "action"),
    [
        ("/claude a task", "switch"),
        ("/codex", "switch"),
        ("/runtime", "switch"),
        ("/assistant a task", "advise"),
        ("/assistant", "listen"),
        ("/ccx review", "review"),
        ("/ccx new", "forget"),
        ("/ccx stop", "reply"),
        ("/ccx status", "reply"),
        ("/ccx help", "reply"),
        ("/ccx fix F9", "reply"),
    ],
)
def test_the_other_commands_mean_the_same_in_every_state(written, action):
    assert {route(*parse(written), state).do for state in STATES.values()} == {action}


def test_a_red_build_cannot_be_dismissed():
    assert route(Command("dismiss"), STATES["failing"]).text == "red_build"
