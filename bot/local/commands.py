"""`ccx-loop run`, `chat` and `check`: the conversation in the user's own tree."""

import contextlib
import fcntl
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from .. import debug_log
from ..agents.caller import AgentCaller
from ..agents.runtimes import secrets_to_mask
from ..chat import conversation
from ..chat.checklist import Checklist
from ..chat.commands import Command, Message, parse
from ..chat.driver import Driver
from ..core.change import Request
from ..core.state import State
from ..core.verdict import EXIT_CODES, Outcome, lasting_verdict, verdict
from ..errors import Fault, Mistake, Problem, Stopped, StopSwitch
from ..evidence.runners.collector import ResultCollector
from ..loop.request import LARGEST_REQUEST, request_from, request_text
from ..report.console import print_line, print_markdown
from ..settings import Settings, load
from ..workspace.builds import Builder
from ..workspace.folder import RunFolder
from ..workspace.in_place import InPlace, find_repository
from ..workspace.process import Processes
from ..workspace.secrets import Secrets, known_secrets
from .state_file import StateFile
from .terminal import Terminal
from .working_tree import WorkingTree

KEPT_SETTINGS = (
    *("verify_cmd", "setup_cmd", "verify_minutes", "implementer", "reviewer", "approval"),
    *("claude_model", "codex_model", "claude_effort", "codex_effort", "summary_model"),
    *("claude_provider", "codex_provider"),
)


class LocalCommands:
    def __init__(
        self, settings: Settings, stop_switch: StopSwitch, stack: contextlib.ExitStack, request_file: Path | None
    ) -> None:
        git = find_repository(Path.cwd())
        assert git.cwd
        request = _read_request(request_file) if request_file else None
        secrets = known_secrets(settings, secrets_to_mask(settings))
        folder = stack.enter_context(_own_folder(git.cwd / ".ccx-loop", secrets))
        processes = Processes(stop_switch, folder.secrets)
        self._settings = settings
        builder = Builder(settings, processes, folder, ResultCollector(settings.test_reports, folder.secrets))
        self._workspace = stack.enter_context(InPlace(builder, folder, git, start=Path.cwd()))
        if kept := request_file or find_request():
            self._workspace.keep_out(kept)
        self._store = StateFile(folder)
        self._tree = WorkingTree(self._workspace, self._store, request)
        self._terminal = Terminal(folder, stop_switch)
        agents = AgentCaller(settings, self._workspace, processes, folder, self._terminal.log)
        self._driver = Driver(
            settings, self._workspace, agents, stop_switch, folder, self._store, self._tree, self._terminal
        )

    def run(self) -> int:
        self._start_afresh()
        return self._see_through(Command("start"))

    def resume(self) -> int:
        if not self._tree.holds(self._store.state):
            raise Mistake("This tree holds no earlier run to continue.", "Start one with `ccx-loop run`.")
        self._pick_up()
        return self._see_through(Command("continue"))

    def chat(self) -> int:
        if self._tree.holds(self._store.state):
            self._pick_up()
        else:
            self._start_afresh()
        self._tree.tips()
        print_line("Every line is a message. /ccx help lists the commands; Ctrl-C stops a step, Ctrl-D leaves.")
        for words in self._terminal.messages():
            self._follow_the_tree()
            self._answer(words)
        return 0

    def check(self) -> int:
        checklist = Checklist()
        base = self._tree.checked_out()

        def clean() -> str:
            self._tree.refuse_if_dirty(base)
            return "clean."

        checklist.add_agents(self._settings, self._driver.agents)
        if checklist.add("Working tree", clean):
            checklist.add_baseline(self._settings, self._workspace, base)
        print_markdown(checklist.report(self._terminal.reader()))
        return 0 if checklist.ok else 1

    def _start_afresh(self) -> None:
        self._store.state = State()
        self._remember_settings()

    def _remember_settings(self) -> None:
        settings = self._settings
        given = {name: getattr(settings, name) for name in KEPT_SETTINGS if name in settings.model_fields_set}
        self._store.state.settings = {name: str(value) for name, value in given.items() if value is not None}

    def _pick_up(self) -> None:
        """Going on with a change must not quietly drop its build, or switch its agents."""
        state = self._store.state
        assert state.change
        earlier = load(state.settings)
        for name in sorted(state.settings.keys() - self._settings.model_fields_set):
            setattr(self._settings, name, getattr(earlier, name))
            self._terminal.log(f"{name.upper()} stays {state.settings[name]!r}, as in the last run.")
        self._remember_settings()
        self._workspace.keep_out(Path(state.change.request.source))

    def _follow_the_tree(self) -> None:
        """Between two messages, the user may commit the change, stash it, or bring it back."""
        state = self._store.state
        if state.change and not self._tree.holds(state):
            self._store.state = state.model_copy(update={"change": None, "run": None})
        elif not state.change and self._tree.holds(stored := self._store.stored()):
            self._store.state = stored
            self._pick_up()

    def _see_through(self, command: Command) -> int:
        """A person at the terminal is asked for any approval or answer, there and then."""
        outcome = self._handle(command)
        if outcome == "waiting" and sys.stdin.isatty():
            for words in self._terminal.messages():
                if not self._tree.holds(self._store.state):
                    raise Mistake("The change is no longer in the working tree.", "Bring it back, or start a new run.")
                self._answer(words)
                if (outcome := self._lasting_outcome()) != "waiting":
                    break
        return EXIT_CODES[outcome]

    def _answer(self, words: str) -> None:
        try:
            for command in parse("/ccx help" if words.strip() == "/help" else words, plain_is_message=True):
                self._handle(command)
        except Problem as problem:
            conversation.reply(self._driver, "", "failure", problem=problem, stopped=isinstance(problem, Stopped))

    def _handle(self, command: Command) -> Outcome:
        run = conversation.handle(self._driver, Message(uuid.uuid4().hex[:12], command))
        self._store.save()
        change = self._store.state.change
        return verdict(change, run).outcome if change and run else self._lasting_outcome()

    def _lasting_outcome(self) -> Outcome:
        state = self._store.state
        return lasting_verdict(state.change, state.run).outcome if state.change and state.run else "no_change"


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
            with debug_log.debug_log(folder.path, secrets.scrub_text):
                yield folder
        finally:
            _remove_if_nothing_ran(folder)


def _remove_if_nothing_ran(folder: RunFolder) -> None:
    always_there = {folder.patch, folder.path / debug_log.NAME}
    if folder.path.is_dir() and always_there.issuperset(folder.path.iterdir()):
        for file in always_there:
            file.unlink(missing_ok=True)
        folder.path.rmdir()
