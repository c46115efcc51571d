"""Opens a run on the record, drives the loop, and leaves the patch, the record and a report however it ends."""

import contextlib
import time
import traceback
import uuid
from collections.abc import Callable

from ..agents.caller import AgentCaller
from ..errors import Fault, Stopped
from ..loop import first_step, run_loop
from ..loop.steps import Steps, needs_baseline
from ..record import Ending, Record, Request, Run, RunKind, Step
from ..report import full_report, result_json
from ..settings import Settings
from ..workspace import Workspace
from ..workspace.folder import RunFolder
from ..workspace.process import Processes
from .ports import Publisher, Store, Subject

DIFF_IN_SUMMARY = 200_000


class Runs:
    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        processes: Processes,
        folder: RunFolder,
        store: Store,
        subject: Subject,
        publisher: Publisher,
    ) -> None:
        self.settings, self.store, self.subject, self.publisher = settings, store, subject, publisher
        self._isolated, self._stop_switch, self._folder = workspace.clean_trees, processes.stop_switch, folder
        self.agents = AgentCaller(settings, workspace, processes, folder, publisher.log)
        self.steps = Steps(settings, workspace, self.agents, folder)

    def open(self, kind: RunKind, trigger: str, request: Callable[[], Request]) -> Record:
        """A new run, on a copy of the record: nothing is stored until `drive` or `conclude`."""
        base, head = self.subject.tips()
        run = Run(kind=kind, trigger=trigger, start=head)
        if earlier := self.store.state.record:
            run.earlier_rounds = len(earlier.rounds)
            record = earlier.model_copy(deep=True)
            record.run = run
        else:
            record = Record(id=uuid.uuid4().hex[:12], request=request(), base=base, head=head, run=run)
        return self._brought_up_to_date(record, base, head)

    def reopen(self, trigger: str) -> Record:
        """The last run again, at its saved step, with fresh rounds and budget."""
        assert self.store.state.record
        record = self.store.state.record.model_copy(deep=True)
        run, (base, head) = record.run, self.subject.tips()
        run.trigger, run.ending, run.earlier_calls = trigger, None, len(run.calls)
        if record.step == "baseline":
            record.step = record.after_baseline
        if head != record.head:  # a person pushed, or the bot's own push never arrived
            run.adopted = head
            if head in (base, run.start) and run.kind in ("request", "message"):
                record.step, run.start = "implement", head
            elif record.step not in ("implement", "adjudicate"):
                record.step = "review"
        return self._brought_up_to_date(record, base, head)

    def _brought_up_to_date(self, record: Record, base: str, head: str) -> Record:
        settings, run = self.settings, record.run
        if (record.setup_cmd, record.verify_cmd) != (settings.setup_cmd, settings.verify_cmd):
            record.builds, record.evidence, record.baseline = [], None, None
        if base != record.base:
            record.evidence, record.baseline = None, None
        record.base, record.isolated = base, self._isolated
        record.setup_cmd, record.verify_cmd = settings.setup_cmd, settings.verify_cmd
        record.implementer = self.store.state.runtime or settings.implementer
        record.reviewer = settings.reviewer_for(record.implementer)
        run.max_rounds, run.approval = record.rounds_used + settings.max_rounds, settings.approval
        run.max_cost_usd, run.max_minutes = settings.max_cost_usd, settings.max_minutes
        self.steps.adopt(record, head)
        return record

    def drive(self, record: Record, first: Step) -> Record:
        self.agents.check((record.implementer, record.reviewer))
        record.step = first = first_step(record, first)
        if first != "done" and needs_baseline(record):
            record.step, record.after_baseline = "baseline", first
        self.store.state.record = record
        began = time.monotonic()

        def checkpoint() -> None:
            self._save(record)
            self.publisher.progress(record)
            self._stop_switch.check()

        if self._attempt(record, lambda: run_loop(record, self.steps, checkpoint)):
            self.publisher.progress(record)
        record.run.seconds += time.monotonic() - began
        return self.conclude(record)

    def conclude(self, record: Record) -> Record:
        self.store.state.record = record
        self._attempt(record, lambda: self._save(record))
        if record.run.ending and record.run.ending.cause != "superseded":
            self._attempt(record, self.store.save)  # the delivery may be what failed
        self._attempt(record, lambda: self._report(record))
        with self._folder.patch.open(encoding="utf-8", errors="replace") as patch:
            diff = patch.read(DIFF_IN_SUMMARY) + ("\n[the rest is in change.patch]" if patch.read(1) else "")
        self._folder.write("SUMMARY.md", full_report(record, self.publisher.place, diff))
        self._folder.write("result.json", result_json(record))
        return record

    def _report(self, record: Record) -> None:
        with contextlib.suppress(Fault):  # the report goes out all the same
            self.publisher.place.newer_commits = self.subject.has_moved(record)
        self.publisher.finish(record)

    def _save(self, record: Record) -> None:
        if not self._folder.patch.exists():  # a build that runs `git clean` removes the run folder
            self.steps.write_patch(record)
        self._folder.write("result.json", result_json(record))
        self.subject.deliver(record)
        self.store.save()

    def _attempt(self, record: Record, work: Callable[[], None]) -> bool:
        """Turns a failure into the run's ending, and says whether there was one."""
        try:
            work()
            return False
        except Stopped as stop:
            ending = Ending(outcome="stopped", cause=stop.kind, message=str(stop))
        except Exception as error:
            ending = Ending(outcome="error", cause="fault", message=explain(error, self._folder))
        earlier = record.run.ending
        if not earlier or ending.cause == "superseded" or (earlier.outcome, ending.outcome) == ("stopped", "error"):
            record.run.ending = ending
        return True


def explain(error: Exception, folder: RunFolder) -> str:
    if isinstance(error, Fault | Stopped):
        return str(error)
    folder.write("crash.log", "".join(traceback.format_exception(error)))
    return f"ccx-loop hit an unexpected {error!r}. Please report it, with crash.log from the run folder."
