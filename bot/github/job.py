"""What every part of one job shares, and how the job reports to the runner."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from ..chat.runs import explain
from ..errors import Mistake, Stopped, StopSwitch
from ..record import Record
from ..report import Place, render
from ..report.console import print_line
from ..settings import Settings
from ..workspace import Workspace
from ..workspace.builds import Builder
from ..workspace.folder import RunFolder
from ..workspace.git import Git
from ..workspace.origin import Origin
from ..workspace.process import Processes
from ..workspace.secrets import Secrets
from .action import OpenWorkspace
from .actions import Actions, annotate_error
from .client import Client
from .events import OWN_BRANCH, Trigger
from .payloads import Pull
from .remote import Remote
from .store import RefStore
from .thread import Thread


class Job:
    def __init__(
        self,
        actions: Actions,
        settings: Settings,
        stop_switch: StopSwitch,
        open_workspace: OpenWorkspace,
        outputs: dict[str, object],
    ) -> None:
        if not settings.github_token:
            raise Mistake("GITHUB_TOKEN is empty.", "Leave the `github_token` input out, or give it a token.")
        token = settings.github_token.get_secret_value()
        self.actions, self.settings, self.stop_switch, self.outputs = actions, settings, stop_switch, outputs
        self.secrets = Secrets(settings.secret_values())
        self.client = Client(actions.github_api_url, actions.github_repository, token, self.secrets, stop_switch)
        self.origin = Origin(actions.github_server_url, actions.github_repository, token)
        self.processes = Processes(stop_switch, self.secrets)
        self.place = Place(job_url=actions.job_url)
        self._open_workspace = open_workspace
        self._spent = 0.0

    @cached_property
    def folder(self) -> RunFolder:
        folder = RunFolder(self.actions.runner_temp / "ccx-loop", self.secrets)
        self.outputs["run_dir"] = folder.path
        return folder

    @contextmanager
    def workspace(self) -> Iterator[tuple[Workspace, Remote]]:
        builder = Builder(self.settings, self.processes, self.folder)
        with self._open_workspace(self.settings, builder, self.folder, self.origin) as workspace:
            remote = Remote(workspace.git, self.stop_switch)
            if self.actions.github_workspace:
                remote.seed_from(self.actions.github_workspace)
            yield workspace, remote

    def pull_of(self, trigger: Trigger) -> Pull | None:
        """As it is now: the job may have waited in a queue."""
        return self.client.pull(trigger.issue.number) if trigger.on_pull else None

    def locate(self, trigger: Trigger, pull: Pull | None, git: Git) -> tuple[Thread, RefStore]:
        """The bot's own pull request shares its issue's state. A branch's name alone does not make it the bot's."""

        def store(number: int) -> RefStore:
            return RefStore(Remote(git, self.stop_switch), number, self.settings, self.secrets, self.stop_switch)

        thread = Thread(self.client, trigger.issue.number, pull, own=not pull)
        if pull and (named := OWN_BRANCH.fullmatch(pull.head.ref)):
            shared = store(int(named[1]))
            if shared.read().branch == pull.head.ref:
                return Thread(self.client, int(named[1]), pull, own=True), shared
            thread.handled_elsewhere = shared.state.handled
        return thread, store(thread.number)

    def show(self, markdown: str) -> None:
        markdown = self.secrets.scrub_text(markdown)
        print_line(markdown)
        self.actions.add_summary(markdown)

    def set_outcome(self, outcome: str) -> None:
        """One error among a job's runs fails the job."""
        if self.outputs["outcome"] != "error":
            self.outputs["outcome"] = outcome

    def report_run(self, record: Record) -> None:
        self._spent += record.run.spent_usd
        self.outputs |= {"rounds": record.rounds_used, "cost_usd": f"{self._spent:.4f}"}
        self.set_outcome(record.outcome)
        self.show(render("summary", self.place, record=record))
        if record.run.ending and record.outcome == "error":
            annotate_error(self.secrets.scrub_text(record.run.ending.message))

    def report_failure(self, failure: Exception) -> str:
        """For a failure outside any run. Returns the words for the thread."""
        message, stopped = self.secrets.scrub_text(explain(failure, self.folder)), isinstance(failure, Stopped)
        body = render("reply", self.place, name="failure", message=message, stopped=stopped)
        outcome = "stopped" if stopped else "error"
        self.set_outcome(outcome)
        self.show(body)
        if not stopped and not isinstance(failure, Mistake):
            annotate_error(message)
        if not (self.folder.path / "result.json").exists():
            self.folder.write("result.json", json.dumps({"outcome": outcome, "message": message}))
            self.folder.write("SUMMARY.md", body)
        return body
