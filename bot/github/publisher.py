"""Brings a thread into line with the record. Whatever is there already is not said again."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

from ..errors import Fault, Stopped
from ..record import Ending, Record
from ..report import Place, marked, render
from ..report.console import print_line
from .branch import Branch
from .client import Refused
from .job import Job
from .payloads import Comment
from .pull import PullRequest
from .rounds import Rounds
from .store import RefStore
from .thread import Thread

RUNNING = "status running"
JOBS_OWN_USER = "github-actions[bot]"


class ThreadPublisher:
    def __init__(self, job: Job, thread: Thread, branch: Branch, store: RefStore, *, asked_on: int) -> None:
        self.place, self.asked_on = job.place, asked_on
        self._thread, self._branch, self._store = thread, branch, store
        self._job, self._secrets = job.actions.job, job.secrets
        self._pull = PullRequest(thread, branch, job.place, job.actions.repository_url)
        self._rounds = Rounds(thread, branch, job.place)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._newest: Record | None = None
        self._status_lock = threading.Lock()
        self._status: dict[str, tuple[Comment, str]] = {}  # by the run's trigger: the comment, and what it says now
        self._ended: set[str] = set()
        self._doing = ""

    def log(self, line: str) -> None:
        print_line(self._secrets.scrub_text(line))

    def progress(self, record: Record) -> None:
        if ending := record.run.ending:
            if ending.cause == "cancelled":  # the runner allows only seconds, so this goes before everything else
                with contextlib.suppress(Fault, Stopped):
                    self._show_status(record, final=True)
            return
        if (doing := render("doing", self.place, record=record)) and doing != self._doing:
            self.log(f"{doing}…")
        self._doing = doing
        self.place.links.pop("summary", None)
        self._newest = snapshot = record.model_copy(deep=True)
        self._worker.submit(self._catch_up, snapshot)

    def finish(self, record: Record) -> None:
        self._newest = None
        self._worker.submit(lambda: None).result()
        if self._store.superseded:
            return
        with contextlib.suppress(Fault):  # while git is down, no other job can have taken over either
            self._store.confirm()
        self.place.links.pop("summary", None)
        try:
            self._pull.open(record)
            self._rounds.post(record, final=True)
            self._pull.show_result(record)
            self._rounds.settle_threads(record)
            if record.files:
                with contextlib.suppress(Fault):
                    self._branch.compare_with_target(record, self.place)
            self._post_summary(record)
        except Fault as fault:
            record.run.ending = record.run.ending or Ending(outcome="error", cause="fault", message=str(fault))
            with contextlib.suppress(Fault):
                self._show_status(record, final=True)
            raise
        self._show_status(record, final=True)

    def reply(self, message_id: str, body: str) -> None:
        self._store.confirm()
        self._thread.comment(f"reply {self._job} {message_id}", body, self.asked_on)

    def _catch_up(self, record: Record) -> None:
        """Off the agents' path. A failure here is left for the next step, and for `finish`, to meet again."""
        if record is self._newest:
            self._store.confirm()
            self._show_status(record, final=False)
            self._pull.open(record)
            self._pull.show_work_in_progress(record)
            self._rounds.post(record, final=False)

    def _show_status(self, record: Record, *, final: bool) -> None:
        trigger, doing = record.run.trigger, render("doing", self.place, record=record)
        # When cancelled, waiting long for an edit in flight would use up the seconds that are left.
        locked = self._status_lock.acquire(timeout=2 if final and record.run.ending else -1)
        try:
            if not final and (trigger in self._ended or not doing):
                return
            key = f"{'status final' if final else RUNNING} {self._job} {trigger}"
            body = marked(key, render("status", self.place, record=record, final=final, doing=doing))
            if final:
                self._ended.add(trigger)
            if trigger in self._status:
                self._edit_status(trigger, body)
            elif not final or "summary" not in self.place.links or self.asked_on != self._thread.latest:
                comment = self._thread.client.comment(self.asked_on, body)
                self._status[trigger], self.place.ci_waits = (comment, body), comment.user.login == JOBS_OWN_USER
        finally:
            if locked:
                self._status_lock.release()

    def _edit_status(self, trigger: str, body: str) -> None:
        comment, shown = self._status[trigger]
        try:
            if body != shown:
                self._thread.client.edit_comment(comment, body)
        except Refused as refusal:
            if refusal.status != 404:  # somebody deleted it, which is their right
                raise
        self._status[trigger] = comment, body

    def _post_summary(self, record: Record) -> None:
        """An answer that changed nothing leaves the last summary in view, since that still describes the change."""
        thread, kind = self._thread, "answer" if record.outcome == "no_change" else "summary"
        again = self._job if record.run.ending else ""
        key = f"{kind} {record.id} {record.run.trigger} {record.head[:12]} {again}".strip()
        summary = thread.comment(key, render("summary", self.place, record=record))
        earlier = [other for other in thread.summaries if other is not summary]
        self.place.links["summary"] = summary.html_url
        if kind == "summary" and earlier:
            with contextlib.suppress(Fault):
                thread.client.minimise(earlier[-1])


def close_stale_statuses(thread: Thread, repository_url: str, job: str | None = None) -> None:
    """Ends the status comments of jobs that died: one job's or, for whoever holds the lease, all of them."""
    for key, post in list(thread.posted.items()):
        if key.startswith(f"{RUNNING} {job} " if job else RUNNING) and isinstance(post, Comment):
            run_id = key.split()[2].partition(".")[0]
            place = Place(job_url=f"{repository_url}/actions/runs/{run_id}")
            body = marked(key.replace(RUNNING, "status final"), render("status", place, record=None))
            thread.client.edit_comment(post, body)
