"""`ccx-loop chat`, and approvals at the terminal."""

import pytest

from support.models import Hang, Write
from support.script import PASS, defect, done, greet, issues, one_round, wait_until
from support.terminal import Terminal

TRACEBACK = 'Traceback (most recent call last):\n  File "calc.py", line 2, in mean\nZeroDivisionError: division by zero'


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
        terminal.expect("Passed: ready for your review")

        assert terminal.process.wait(60) == 0


def test_state_from_a_newer_release_is_refused_untouched(project, models):
    project.write({".ccx-loop/state.json": '{"version": 99}'})
    models.script(implementer=[done()])

    ran = project.run()

    assert ran.code == 1
    assert "newer format version 99" in ran.err
    assert project.read(".ccx-loop/state.json") == '{"version": 99}'


@pytest.mark.slow
def test_a_paste_is_one_message_whether_or_not_the_terminal_marks_it(project, models):
    log = "the log says\n\n/ccx new\n\tand stops"
    models.script(implementer=[done("The list is empty."), done("That is a command."), done("Likewise.")])
    with Terminal(project, "chat") as terminal:
        terminal.expect("ccx> ")
        terminal.type(f"{TRACEBACK}\n")
        terminal.expect("The list is empty.")
        terminal.expect("ccx> ")
        terminal.type(f"\x1b[200~{log}\x1b[201~")
        terminal.expect("and stops")
        terminal.type(", why?\n")
        terminal.expect("That is a command.")
        terminal.expect("ccx> ")
        terminal.type("no newline\nat the end")
        terminal.expect("...> ")
        terminal.type("\n")
        terminal.expect("Likewise.")

    traceback, marked, unfinished = (seen.prompt for seen in models.seen)
    assert TRACEBACK in traceback
    assert f"{log}, why?" in marked
    assert "no newline\nat the end" in unfinished


@pytest.mark.slow
def test_a_long_step_shows_time_and_cost_and_a_closed_terminal_keeps_the_work(project, models):
    models.script(implementer=[Write("greeting.txt", "half\n"), Hang()])
    with Terminal(project, "run") as terminal:
        terminal.expect("Claude is working… (")
        terminal.expect("Claude is working: ")
        terminal.expect(" s, $0.01 so far")
        terminal.close()

        assert terminal.process.wait(30) == 8

    (folder,) = project.path.glob(".ccx-loop/run-*")
    assert "+half" in (folder / "change.patch").read_text()
    assert "The run was cancelled" in (folder / "SUMMARY.md").read_text()


@pytest.mark.slow
def test_a_change_that_is_discarded_at_the_approval_prompt_gets_a_message(project, models):
    models.script(implementer=greet("hello world"), reviewer=[issues(defect())])
    with Terminal(project, "run", "--approval") as terminal:
        terminal.expect("ccx> ")
        project.git("checkout", "--", ".")
        terminal.type("/ccx fix\n")
        terminal.expect("The change is no longer in the working tree.")

        assert terminal.process.wait(30) == 2
    assert "Traceback" not in terminal.screen
