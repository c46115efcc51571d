"""What a line at the prompt means."""

import io

import pytest

from ccx_loop.chat.commands import Command
from ccx_loop.errors import StopSwitch
from ccx_loop.local.keyboard import commands_in, messages


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("/ccx fix F1", Command("fix", ids=("F1",))),
        ("/fix F1", Command("fix", ids=("F1",))),
        (" /status ", Command("status")),
        ("help", Command("help")),
        ("/codex try again", Command("codex", "try again")),
    ],
)
def test_commands(typed, command):
    assert commands_in(typed) == [command]


@pytest.mark.parametrize(
    "typed", ["continue", "/health", "/status/all is slow", "/tmp/a.log is empty", "a\n\n/ccx accept"]
)
def test_messages_stay_as_they_were_typed(typed):
    assert commands_in(typed) == [Command("message", typed)]


def test_exit_leaves_and_is_no_paid_message(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("exit early\nexit\nunread\n"))
    monkeypatch.setattr("signal.signal", lambda *_: None)

    assert list(messages(tmp_path / "history", StopSwitch())) == ["exit early"]
