"""`ccx-loop run`, `chat` and `check`: the conversation in the user's own tree."""

import contextlib
import fcntl
import signal
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from ..errors import Fault, Mistake, Stopped, StopSwitch
from ..loop.check import Checklist
from ..loop.request import LARGEST_REQUEST, request_from, request_text
from ..record import EXIT_CODES, Record, Request
from ..report.console import print_line, print_markdown
from ..settings import Settings, load
from ..workspace.builds import Builder
from ..workspace.folder import RunFolder
from ..workspace.in_place import InPlace, find_repository
from ..workspace.process import Processes
from ..workspace.secrets import Secrets
from .commands import Command, Message, parse
from .conversation import Conversation
from .runs import Runs
from .state import State
from .terminal import FileStore, Terminal, WorkingTree

KEPT_SETTINGS = (
    *("verify_cmd", "setup_cmd", "verify_minutes", "implementer", "reviewer", "approval"),
    *("claude_model", "codex_model", "claude_effort", "codex_effort", "summary_model"),
)


class Local:
    def __init__(
        self, settings: Settings, stop_switch: StopSwitch, stack: contextlib.ExitStack, request_file: Path | None
    ) -> None:
        git = find_repository(Path.cwd())
        assert git.cwd
        request = _read_request(request_file) if request_file else None
        self._home = git.cwd / ".ccx-loop"
        folder = stack.enter_context(_own_folder(self._home, Secrets(settings.secret_values())))
        processes = Processes(stop_switch, folder.secrets)
        self._workspace = stack.enter_context(InPlace(settings, Builder(settings, processes, folder), folder, git))
        if kept := request_file or find_request():
            self._workspace.keep_out(kept)
        self._stop_switch, self._store = stop_switch, FileStore(folder)
        self._tree = WorkingTree(self._workspace, self._store, request)
        self._runs = Runs(settings, self._workspace, processes, folder, self._store, self._tree, Terminal(folder))

    def run(self) -> int:
        self._store.state = State()
        self._remember_settings()
        return self._see_through(Command("start"))

    def resume(self) -> int:
        if not self._tree.holds_the_last_run():
            raise Mistake("This tree holds no earlier run to continue.", "Start one with `ccx-loop run`.")
        self._pick_up()
        return self._see_through(Command("continue"))

    def chat(self) -> int:
        if self._tree.holds_the_last_run():
            self._pick_up()
        else:
            self._store.state = State()
            self._remember_settings()
        self._tree.tips()
        print_line("Every line is a message. /ccx help lists the commands; Ctrl-C stops a step, Ctrl-D leaves.")
        for line in self._lines():
            self._answer(line)
        return 0

    def check(self) -> int:
        checklist, base = Checklist(), self._tree.checked_out()

        def clean() -> str:
            self._tree.refuse_if_dirty(base)
            return "clean."

        checklist.add_agents(self._runs.settings, self._runs.agents)
        if checklist.add("Working tree", clean):
            checklist.add_baseline(self._runs.settings, self._workspace, base)
        print_markdown(checklist.report(self._runs.publisher.place))
        return 0 if checklist.ok else 1

    def _remember_settings(self) -> None:
        settings = self._runs.settings
        given = {name: getattr(settings, name) for name in KEPT_SETTINGS if name in settings.model_fields_set}
        self._store.state.settings = {name: str(value) for name, value in given.items() if value is not None}

    def _pick_up(self) -> None:
        """Going on with a change must not quietly drop its build, or switch its agents."""
        settings, kept = self._runs.settings, self._store.state.settings
        earlier = load(kept)
        for name in sorted(kept.keys() - settings.model_fields_set):
            setattr(settings, name, getattr(earlier, name))
            self._runs.publisher.log(f"{name.upper()} stays {kept[name]!r}, as in the last run.")
        self._remember_settings()
        self._workspace.keep_out(Path(self._record.request.source))

    def _see_through(self, command: Command) -> int:
        """A person at the terminal is asked for any approval or answer, there and then."""
        ran = self._handle(command)
        if sys.stdin.isatty() and self._record.outcome == "waiting":
            for line in self._lines():
                self._answer(line)
                if self._record.outcome != "waiting":
                    break
        return EXIT_CODES[(self._record if ran else self._record.as_it_stands()).outcome]

    @property
    def _record(self) -> Record:
        assert self._store.state.record
        return self._store.state.record

    def _answer(self, line: str) -> None:
        try:
            if not self._tree.holds_the_last_run():
                self._store.state.record = None
            for command in parse("/ccx help" if line.strip() == "/help" else line, plain_is_message=True):
                self._handle(command)
        except (Fault, Stopped) as failure:
            Conversation(self._runs).say("", "failure", message=str(failure), stopped=isinstance(failure, Stopped))

    def _handle(self, command: Command) -> Record | None:
        message = Message(uuid.uuid4().hex[:12], command)
        record = Conversation(self._runs).handle(message)
        self._store.state.handled.append(message.id)
        self._store.save()
        return record

    def _lines(self) -> Iterator[str]:
        import readline  # gives input() editing and history

        self._runs.publisher.place.at_prompt = sys.stdin.isatty()
        history = self._home / "history"
        with contextlib.suppress(OSError):
            readline.read_history_file(history)
        while self._stop_switch.signal in (None, signal.SIGINT):
            try:
                with self._stop_switch.suspended():
                    line = input("ccx> " if sys.stdin.isatty() else "")
            except KeyboardInterrupt:
                print()
                continue
            except EOFError:
                print()
                return
            readline.write_history_file(history)
            yield line


def find_request() -> Path | None:
    """REQUEST.md in the current folder, however it is capitalised."""
    return min((path for path in Path().iterdir() if path.name.lower() == "request.md"), default=None)


def _read_request(path: Path) -> Request:
    try:
        with path.open("rb") as file:
            return request_from(request_text(file.read(LARGEST_REQUEST + 1), str(path)), str(path))
    except OSError as error:
        raise Mistake(f"Cannot read {path}: {error.strerror}.", "Write your request there, or name its file.") from None
    except Fault as fault:
        raise Mistake(fault.cause, fault.remedy) from None


@contextlib.contextmanager
def _own_folder(home: Path, secrets: Secrets) -> Iterator[RunFolder]:
    home.mkdir(exist_ok=True)
    with (home / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Mistake("Another ccx-loop is working in this tree.", "Wait for it, or use a git worktree.") from None
        folder = RunFolder(home, secrets)
        try:
            yield folder
        finally:
            if not (folder.path / "result.json").exists() and not any(folder.path.glob("*.log")):
                folder.patch.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    folder.path.rmdir()
