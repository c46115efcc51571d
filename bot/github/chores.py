"""The two jobs that spend no token: a manual check, and tidying up after a job that was killed."""

import contextlib
import functools
import tempfile
from pathlib import Path

from ..agents.caller import AgentCaller
from ..errors import Fault
from ..loop.check import Checklist
from ..record import Ending, Record
from ..report import render
from ..report.console import print_line
from ..workspace import Workspace
from ..workspace.git import Git
from .events import Trigger
from .job import Job
from .publisher import close_stale_statuses
from .remote import Remote


def check(job: Job, default_branch: str) -> None:
    settings, checklist = job.settings, Checklist()
    target = settings.base_branch or default_branch
    opened: list[tuple[Workspace, Remote]] = []
    with contextlib.ExitStack() as stack:

        def sandbox() -> str:
            opened.append(stack.enter_context(job.workspace()))
            return f"set up, with the {settings.agent_network} network."

        if checklist.add("Sandbox", sandbox):
            workspace, remote = opened[0]
            checklist.add_agents(settings, AgentCaller(settings, workspace, job.processes, job.folder, print_line))
            base = functools.cache(lambda: remote.tip(target))
            if checklist.add("Repository", lambda: f"the token reads `{target}`, at {base()[:7]}."):
                checklist.add_baseline(settings, workspace, base())
    job.show(checklist.report(job.place))
    job.set_outcome("passed" if checklist.ok else "error")


def tidy_up(job: Job, trigger: Trigger) -> int:
    """Ends this job's status comment, and frees its lease so that `/ccx continue` need not wait for it."""
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(Path(scratch), job.origin.git_env, job.origin.git_config)
        git.run("init", "--quiet", "--bare")
        thread, store = job.locate(trigger, job.pull_of(trigger), git)
        state = store.read()
        thread.pull = thread.pull or (job.client.pull_from(state.branch) if state.branch else None)
        thread.load()
        close_stale_statuses(thread, job.actions.repository_url, job.actions.job)
        if state.lease and state.lease.job == job.actions.job:
            if state.record and state.record.run.trigger not in state.handled:
                state.handled.append(state.record.run.trigger)
                if not any(
                    f" {state.record.run.trigger} " in key for key in thread.posted if key.startswith("summary")
                ):
                    _end_run(job, state.record)
            store.release()
    return 0


def _end_run(job: Job, record: Record) -> None:
    record.run.ending = record.run.ending or Ending(outcome="stopped", cause="cancelled", message="The job was killed.")
    if record.head != record.run.start and not record.ready:
        description = render("commit_status", job.place, record=record, final=True)
        with contextlib.suppress(Fault):
            job.client.set_status(record.head, "error", description, job.actions.job_url)
