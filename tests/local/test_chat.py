"""`ccx-loop chat`, and approvals at the terminal."""

import os
import pty
import subprocess
import threading

import pytest

from support.local import CCX_LOOP
from support.models import Hang
from support.script import PASS, defect, done, greet, issues, one_round, wait_until


class Terminal:
    """A real pseudo-terminal, which is the program's controlling one, so Ctrl-C is a signal."""

    def __init__(self, project, *args, **env):
        self._keys, theirs = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", CCX_LOOP, *args],
            cwd=project.path,
            env=project.env | {"TERM": "xterm"} | env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        self.screen, self._read = "", 0
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        try:
            while chunk := os.read(self._keys, 65536):
                self.screen += chunk.decode(errors="replace")
        except OSError:
            return

    def expect(self, words):
        wait_until(lambda: words in self.screen[self._read :])
        self._read = self.screen.index(words, self._read) + len(words)

    def type(self, keys):
        os.write(self._keys, keys.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keys)


@pytest.mark.slow
def test_chat_picks_up_the_last_run_and_every_line_is_a_message(project, models):
    one_round(models)
    project.run()
    project.write({"mine.txt": "my own edit\n"})
    models.script(implementer=greet("hi world"), reviewer=[PASS])

    ran = project.run("chat", typed="make it shorter\n/ccx status\n")

    assert ran.code == 0
    assert models.asked("implementer")[-1].prompt.rstrip().endswith("make it shorter")
    assert "hello world" in models.asked("implementer")[-1].text
    assert "-hello\n+hi world" in models.asked("reviewer")[-1].prompt
    assert "Messages go to Claude." in ran.out
    assert project.read("mine.txt") == "my own edit\n"


def test_in_a_terminal_ctrl_c_stops_the_step_but_not_the_chat_and_history_works(project, models):
    models.script(implementer=[Hang()])
    with Terminal(project, "chat") as terminal:
        terminal.expect("ccx> ")
        terminal.type("greet everybody\n")
        terminal.expect("Claude is working…")
        wait_until(lambda: models.seen)
        terminal.type("\x03")
        terminal.expect("The run was cancelled")
        terminal.expect("/ccx continue")
        terminal.expect("ccx> ")

        one_round(models)
        terminal.type("\x1b[A")
        terminal.expect("greet everybody")
        terminal.type("\n")
        terminal.expect("Write ")
        terminal.expect("Passed: ready for your review")
        terminal.expect("ccx> ")
        terminal.type("\x04")

        assert terminal.process.wait(10) == 0
    assert project.read("greeting.txt") == "hello world\n"


@pytest.mark.slow
def test_run_asks_for_approval_at_the_terminal(project, models):
    models.script(
        implementer=[*greet("hello world"), *greet("hello, world", F1="FIXED")], reviewer=[issues(defect()), PASS]
    )
    with Terminal(project, "run", "--approval") as terminal:
        terminal.expect("Waiting for your approval")
        terminal.expect("ccx> ")
        terminal.type("/ccx fix\n")

        assert terminal.process.wait(60) == 0


def test_state_from_a_newer_release_is_refused_untouched(project, models):
    project.write({".ccx-loop/state.json": '{"version": 99}'})
    models.script(implementer=[done()])

    ran = project.run()

    assert ran.code == 1
    assert "newer format version 99" in ran.err
    assert project.read(".ccx-loop/state.json") == '{"version": 99}'
