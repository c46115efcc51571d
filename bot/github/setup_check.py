"""A manual run of the workflow: it tries the set-up, and spends no token."""

import contextlib
import functools

from ..agents.caller import AgentCaller
from ..chat.checklist import Checklist
from ..report.console import print_line
from ..workspace import Workspace
from .job import Job
from .remote import Remote


def check_setup(job: Job, default_branch: str) -> None:
    settings = job.settings
    checklist = Checklist()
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
    job.show(checklist.report(job.reader))
    job.set_outcome("passed" if checklist.ok else "error")
