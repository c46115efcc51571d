"""`ccx-loop action`. An event that is not for the bot leaves before the heavy parts are loaded."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from ..errors import Fault, Mistake, StopSwitch
from ..report.console import print_line
from ..settings import Settings, WrongSettings, action_inputs, load
from ..workspace import Workspace
from ..workspace.builds import Builder
from ..workspace.folder import RunFolder
from ..workspace.origin import Origin
from .actions import Actions, annotate_error
from .events import NotForUs, read_trigger

OpenWorkspace = Callable[[Settings, Builder, RunFolder, Origin], AbstractContextManager[Workspace]]


def run_action(
    flags: Mapping[str, str], stop_switch: StopSwitch, open_workspace: OpenWorkspace, *, settle: bool = False
) -> int:
    actions, mistake = Actions.read(), None
    try:
        settings = load({**action_inputs(), **flags})
    except WrongSettings as wrong:
        settings, mistake = wrong.rest, wrong
    outputs: dict[str, object] = {"outcome": "skipped"}
    try:
        payload = json.loads(actions.github_event_path.read_bytes())
        manual = actions.github_event_name == "workflow_dispatch"
        trigger = None if manual else read_trigger(actions.github_event_name, payload, settings)

        from .chores import check, tidy_up
        from .job import Job
        from .shift import answer

        job = Job(actions, settings, stop_switch, open_workspace, outputs)
        if settle:
            return tidy_up(job, trigger) if trigger else 0
        if trigger:
            answer(job, trigger, mistake)
        elif not mistake:
            check(job, payload["repository"]["default_branch"])
    except NotForUs as reason:
        print_line(f"Skipped: {reason}.")
    except Fault as fault:
        outputs["outcome"] = "error"
        annotate_error(str(fault))
        if isinstance(fault, Mistake):
            return 2
    finally:
        if not settle:
            actions.set_outputs(outputs | ({"outcome": "error"} if mistake else {}))
    if mistake:
        annotate_error(str(mistake))
        return 2
    return 1 if outputs["outcome"] == "error" else 0
