"""What a log or a pipe shows of a long step."""

from ccx_loop.local.terminal import Terminal
from ccx_loop.workspace.folder import RunFolder
from ccx_loop.workspace.secrets import Secrets


def test_half_a_minute_of_silence_earns_a_line(tmp_path, capsys):
    now = 0
    terminal = Terminal(RunFolder(tmp_path, Secrets()), lambda: now)

    terminal.announce("Claude is working")
    for now in range(100):
        terminal.tick(lambda: 0.25)
        if now == 40:
            terminal.log("  Bash pytest")
    terminal.announce("Building the change")

    assert capsys.readouterr().out.splitlines() == [
        "Claude is working…",
        "  Claude is working: 30 s, $0.25 so far",
        "  Bash pytest",
        "  Claude is working: 1 min 10 s, $0.25 so far",
        "Building the change… (1 min 39 s, $0.00)",
    ]
