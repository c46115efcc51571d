"""A job's shift on a thread: check who asked, take the lease, and handle every message that is waiting."""

import contextlib
import threading
from dataclasses import replace

from ..chat.commands import Message, parse
from ..chat.conversation import Conversation
from ..chat.runs import Runs
from ..errors import Fault, Mistake, Stopped
from ..report import marked, render
from ..workspace import Workspace
from .branch import Branch
from .events import OWN_BRANCH, NotForUs, Trigger
from .inbox import Inbox, Queued, id_of, whole
from .job import Job
from .payloads import Pull
from .publisher import ThreadPublisher, close_stale_statuses
from .remote import Remote
from .request import RequestFinder

ONLY_TALK = ("status", "help", "stop", "edited")


def answer(job: Job, trigger: Trigger, mistake: Mistake | None) -> None:
    if not job.client.can_write(trigger.sender):
        raise NotForUs("the sender has no write access")
    pull = job.pull_of(trigger)
    if pull and trigger.post and not parse(trigger.post.body) and not OWN_BRANCH.fullmatch(pull.head.ref):
        raise NotForUs("it holds no command")
    if pull and (reason := _out_of_bounds(pull, trigger)):
        if trigger.label or (trigger.post and parse(trigger.post.body)):
            job.show(body := render("declined", job.place, reason=reason))
            _turn_down(job, trigger, body)
        raise NotForUs(f"the pull request was declined ({reason})")
    try:
        if mistake:
            raise mistake
        with job.workspace() as (workspace, remote):
            Shift(job, trigger, pull, workspace, remote).work()
    except NotForUs:
        raise
    except Exception as failure:
        body = job.report_failure(failure)
        if not (isinstance(failure, Stopped) and failure.kind == "superseded"):
            _turn_down(job, trigger, body)


def _out_of_bounds(pull: Pull, trigger: Trigger) -> str | None:
    if not pull.head.repo or pull.head.repo.full_name.casefold() != trigger.repository.full_name.casefold():
        return "fork"
    if pull.state != "open":
        return "closed"
    return "default_branch" if pull.head.ref == trigger.repository.default_branch else None


def _turn_down(job: Job, trigger: Trigger, body: str) -> None:
    """Best effort: a fork's job has a token that cannot write, and the job summary says the same."""
    with contextlib.suppress(Fault):
        job.client.comment(trigger.issue.number, marked(f"reply {job.actions.job} {whole(id_of(trigger))}", body))
        if trigger.label:
            job.client.remove_label(trigger.issue.number, trigger.label)


class Shift:
    def __init__(self, job: Job, trigger: Trigger, pull: Pull | None, workspace: Workspace, remote: Remote) -> None:
        self._job, self._trigger, self._workspace, self._remote = job, trigger, workspace, remote
        self._thread, self._store = job.locate(trigger, pull, workspace.git)

    def work(self) -> None:
        job, thread = self._job, self._thread
        self._store.acquire(job.actions.job)
        done = threading.Event()
        try:
            closed = self._find_own_pull()
            thread.load()
            close_stale_statuses(thread, job.actions.repository_url)
            inbox = Inbox(thread, self._trigger, listen_to_all=job.settings.listen == "all")
            if not (queue := inbox.unhandled(self._handled())):
                raise NotForUs("it has been handled already")
            if closed and any(queued.message.command.verb not in ONLY_TALK for queued in queue):
                self._start_afresh()
            threading.Thread(target=inbox.watch_for_stop, args=(job.stop_switch, done), daemon=True).start()
            self._handle_all(queue)
        finally:
            done.set()
            with contextlib.suppress(Fault, Stopped):  # the lease then goes stale by itself
                self._store.release()

    def _find_own_pull(self) -> bool:
        """For an event on the issue. Says whether the bot's pull request has been closed."""
        branch = self._store.state.branch
        pull = self._job.client.pull_from(branch) if branch and not self._thread.pull else None
        if pull and pull.state == "open":
            self._thread.pull = pull
        return pull is not None and pull.state != "open"

    def _start_afresh(self) -> None:
        state = self._store.state
        state.past_branches.append(state.branch or "")
        state.branch = state.record = None

    def _handled(self) -> set[str]:
        """An event counts once, unless its label really is there again, or its failed job is being re-run."""
        state, trigger, name = self._store.state, self._trigger, id_of(self._trigger)
        labelled = trigger.label and self._job.client.remove_label(trigger.issue.number, trigger.label)
        rerun = self._job.actions.github_run_attempt > 1 and (state.failed == name or name not in state.handled)
        if labelled and name in state.handled and state.record and state.record.run.trigger == name:
            state.record.run.trigger += "-before"  # or the new run would pass for the rest of the old one
            state.handled.append(state.record.run.trigger)
        answered = self._thread.answered
        if labelled or rerun:
            state.handled = [other for other in state.handled if other != name]
            answered -= {name, whole(name)}
        return {*state.handled, *answered, *self._thread.handled_elsewhere}

    def _handle_all(self, queue: list[Queued]) -> None:
        job, thread, store, trigger = self._job, self._thread, self._store, self._trigger
        finder = RequestFinder(thread, self._remote, job.actions.repository_url, job.stop_switch)
        target = job.settings.base_branch or trigger.repository.default_branch
        branch = Branch(thread, trigger, self._remote, store, finder, job.secrets, target)
        publisher = ThreadPublisher(job, thread, branch, store, asked_on=trigger.issue.number)
        runs = Runs(job.settings, self._workspace, job.processes, job.folder, store, branch, publisher)
        conversation = Conversation(runs)
        job.set_outcome("no_change")
        for queued in self._after_last_stop(queue, conversation):
            store.save()
            publisher.asked_on = queued.number
            early = any(queued.sent_at < summary.created_at for summary in thread.summaries)
            failed = self._handle(replace(queued.message, early=early), conversation, publisher)
            store.state.handled.append(queued.message.id)
            store.state.failed = queued.message.id if failed else None
            if branch.pushed:
                job.outputs |= {"branch": branch.name, "commit": branch.pushed}
            if thread.pull:
                job.outputs |= {"pr_number": thread.pull.number, "pr_url": thread.pull.html_url}
            if job.stop_switch.reason:
                break

    def _handle(self, message: Message, conversation: Conversation, publisher: ThreadPublisher) -> bool:
        """Says whether the message ended in an error."""
        try:
            record = conversation.handle(message)
        except (Fault, Stopped) as failure:
            publisher.reply(message.id, self._job.report_failure(failure))
            return True
        if record:
            self._job.report_run(record)
        return record is not None and record.outcome == "error"

    def _after_last_stop(self, queue: list[Queued], conversation: Conversation) -> list[Queued]:
        """`/ccx stop` also calls off what was queued before it. If it stopped a run, that run has answered it."""
        messages = [queued.message for queued in queue]
        last = max((n for n, message in enumerate(messages) if message.command.verb == "stop"), default=-1)
        if last < 0:
            return queue
        state = self._store.state
        ending = state.record and state.record.run.ending
        if dropped := sum(message.command.verb != "stop" for message in messages[:last]):
            conversation.say(messages[last].id, "dropped", count=dropped)
        elif not (ending and ending.cause == "command"):
            conversation.handle(messages[last])
        state.handled += [message.id for message in messages[: last + 1]]
        return queue[last + 1 :]
