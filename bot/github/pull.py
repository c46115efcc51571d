"""The pull request: opened as a draft, with a commit status and a draft state that follow its head's evidence."""

import contextlib
from collections.abc import Iterator
from urllib.parse import quote

from ..errors import Fault
from ..record import Record
from ..report import Place, marked, render
from ..report.text import MARKER, title
from .branch import Branch
from .client import Refused
from .payloads import Pull
from .thread import Thread

END = f"\n{MARKER} end -->"  # people may add to the description after this


class PullRequest:
    def __init__(self, thread: Thread, branch: Branch, place: Place, repository_url: str) -> None:
        self._thread, self._client, self._branch, self._place = thread, thread.client, branch, place
        self._repository_url = repository_url
        self._last_status: tuple[str, str] | None = None
        place.own_pull, place.pull_url = thread.own, thread.pull.html_url if thread.pull else ""

    def open(self, record: Record) -> None:
        thread, branch = self._thread, self._branch
        if thread.pull or self._place.compare_url or not branch.pushed or branch.pushed == record.base:
            return
        what = (branch.name, branch.target, title(record.request.title, 250) or branch.name, self._description(record))
        try:
            thread.pull = self._opened(*what)
            self._place.pull_url = thread.pull.html_url
        except Refused as refusal:
            if refusal.status != 403:
                raise
            span = f"{quote(branch.target)}...{quote(branch.name)}"
            self._place.compare_url = f"{self._repository_url}/compare/{span}?expand=1"

    def _opened(self, branch: str, *details: str) -> Pull:
        try:
            return self._client.open_pull(branch, *details, draft=True)
        except Refused as refusal:
            if refusal.status == 422 and "draft" in str(refusal).lower():
                return self._client.open_pull(branch, *details, draft=False)
            if refusal.status == 422 and (by_a_person := self._client.pull_from(branch)):
                return by_a_person
            raise

    def show_work_in_progress(self, record: Record) -> None:
        if record.head == self._branch.pushed and record.head != record.run.start and record.step == "verify":
            self._set_status(record, final=False)
            self._set_draft(True)

    def show_result(self, record: Record) -> None:
        thread, place = self._thread, self._place
        place.refused = []
        if thread.pull and thread.own:
            thread.pull = self._client.pull(thread.pull.number)  # people may have edited it, or its draft state
            self._update_description(record)
        delivered = record.head == self._branch.pushed
        if delivered and not record.only_answered:
            self._set_status(record, final=True)
        # An answer, or work that never arrived, leaves head as it was: with the state that it earned or was given.
        if place.newer_commits or (delivered and not (record.only_answered and record.reviewed)):
            self._set_draft(not record.ready or place.newer_commits)

    def _description(self, record: Record) -> str:
        return marked("pull", render("pull", self._place, record=record, issue=self._thread.number)) + END

    def _update_description(self, record: Record) -> None:
        assert self._thread.pull
        body = self._thread.pull.body.replace("\r\n", "\n")
        before, started, rest = body.partition(marked("pull", ""))
        _, ended, after = rest.partition(END)
        if started and ended and record.summary and (new := before + self._description(record) + after) != body:
            with self._best_effort("update the description"):
                self._client.describe(self._thread.pull, new)

    def _set_status(self, record: Record, *, final: bool) -> None:
        if record.ready:
            state = "success"
        elif record.red or record.checks.original_tests == "fail":
            state = "failure"
        elif not final or record.outcome in ("waiting", "passed"):
            state = "pending"
        else:
            state = "error" if record.run.ending else "failure"
        description = render("commit_status", self._place, record=record, final=final)
        if self._last_status != (record.head, description):
            with self._best_effort("set the commit status"):
                self._client.set_status(record.head, state, description, self._place.job_url)
                self._last_status = (record.head, description)

    def _set_draft(self, draft: bool) -> None:
        pull = self._thread.pull
        if pull and self._thread.own and pull.draft != draft and pull.state == "open":
            with self._best_effort("make this pull request a draft" if draft else "mark this pull request ready"):
                self._client.set_draft(pull, draft)
                pull.draft = draft

    @contextlib.contextmanager
    def _best_effort(self, what: str) -> Iterator[None]:
        try:
            yield
        except Fault:
            self._place.refused.append(what)
