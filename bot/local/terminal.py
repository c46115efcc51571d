"""What a person at a terminal sees and types."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from ..core.change import Change
from ..core.due import Step
from ..core.run import Run
from ..errors import StopSwitch
from ..report import Part, Reader, render
from ..report.console import print_line, print_markdown
from ..report.summary import summary
from ..workspace.folder import RunFolder


class Terminal:
    def __init__(self, folder: RunFolder, stop_switch: StopSwitch) -> None:
        self._folder = folder
        self._stop_switch = stop_switch
        self._at_prompt = False
        self._doing = ""

    def reader(self) -> Reader:
        path = self._folder.path
        near = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        return Reader("chat" if self._at_prompt else "shell", folder=str(near))

    def log(self, line: str) -> None:
        print_line(self._folder.secrets.scrub_text(line))

    def progress(self, change: Change, run: Run, step: Step) -> None:
        doing = render(self.reader(), Part("statuses.doing", step=step, change=change))
        if doing != self._doing:
            self.log(f"{doing}…")
        self._doing = doing

    def interrupted(self, change: Change, run: Run) -> None:
        """The summary follows at once."""

    def finish(self, change: Change, run: Run) -> None:
        reader = self.reader()
        self.reply("", render(reader, *summary(change, run, reader)))

    def reply(self, message_id: str, body: str) -> None:
        self._doing = ""
        print_markdown(self._folder.secrets.scrub_text(body))

    def messages(self) -> Iterator[str]:
        import readline  # gives input() editing and history

        self._at_prompt = sys.stdin.isatty()
        history = self._folder.path.parent / "history"
        with contextlib.suppress(FileNotFoundError):
            readline.read_history_file(history)
        while self._stop_switch.signal in (None, signal.SIGINT):
            try:
                with self._stop_switch.suspended():
                    line = input("ccx> " if self._at_prompt else "")
            except KeyboardInterrupt:
                print_line("")
                continue
            except (EOFError, OSError):  # Ctrl-D, or a terminal that has gone
                print_line("")
                return
            with contextlib.suppress(OSError):
                readline.write_history_file(history)
            yield line
