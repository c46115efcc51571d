"""One conversation with both agents: the same code behind a GitHub thread and a terminal."""

from collections.abc import Callable
from typing import Any

from ..core.model import Runtime
from ..errors import Fault
from ..record import Record, Request, RunKind, Step
from ..report import render
from .commands import Message
from .routing import Action, route
from .runs import Runs

CHAT = "the chat"  # the source of a request that was a first message
LONGEST_TALK = 12  # turns of the assistant's conversation that it is reminded of


class Conversation:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._state = runs.store.state

    def handle(self, message: Message) -> Record | None:
        """Returns the record if the message led to a run. Raises `Fault` if a run could not even begin."""
        record = self._state.record
        half_done = record is not None and record.run.trigger == message.id
        asks_after_it = message.command.verb in ("continue", "status")
        moved = record is not None and asks_after_it and self._runs.subject.has_moved(record)
        self._runs.publisher.place.newer_commits = moved
        action = (
            Action("resume") if half_done else route(message.command, self._state, moved=moved, early=message.early)
        )
        if action.do not in ("advise", "reply"):
            self._state.assistant_asked = False
        handlers: dict[str, Callable[[str, Action], Record | None]] = {
            "start": self._start,
            "work": self._work,
            "guide": self._guide,
            "advise": self._advise,
            "fix": self._fix,
            "dismiss": self._dismiss,
            "resume": self._resume,
            "review": self._review,
            "switch": self._switch,
            "listen": self._listen,
            "forget": self._forget,
            "reply": self._reply,
        }
        return handlers[action.do](message.id, action)

    def say(self, trigger: str, name: str, **values: Any) -> None:
        state, publisher = self._state, self._runs.publisher
        self._runs.store.save()  # a reply may announce a change of state
        record = state.record and state.record.as_it_stands()
        known: dict[str, Any] = {"state": state, "record": record, "runtime": self._runtime}
        publisher.reply(trigger, render("reply", publisher.place, name=name, **known | values))

    @property
    def _runtime(self) -> Runtime:
        return self._state.runtime or self._runs.settings.implementer

    def _open(self, kind: RunKind, trigger: str, words: str = "") -> Record:
        """Where there is no request yet, the person's words are it."""

        def request() -> Request:
            if found := self._runs.subject.request():
                return found
            if not words:
                raise Fault("There is no request yet.", "Say what you want changed.")
            return Request(title=words.partition("\n")[0], text=words, source=CHAT)

        return self._runs.open(kind, trigger, request)

    def _drive(self, record: Record, first: Step) -> Record:
        record.question, record.awaiting_approval = None, False
        return self._runs.drive(record, first)

    def _start(self, trigger: str, _: Action) -> Record:
        record = self._open("request", trigger)
        if self._state.record:
            record.request = self._runs.subject.request() or record.request
        return self._drive(record, "implement")

    def _work(self, trigger: str, action: Action) -> Record:
        last = self._state.record
        if last and last.interrupted and last.only_answered:  # its words were never acted on, and these replace them
            if last.run.message in last.instructions:
                last.instructions.remove(last.run.message)
            elif last.request.source == CHAT and not last.files:
                self._state.record = None
        record = self._open("message", trigger, action.text)
        if action.text != record.request.text:
            record.run.message = action.text
            record.instructions.append(action.text)
        return self._drive(record, "implement")

    def _guide(self, trigger: str, action: Action) -> Record:
        record = self._runs.reopen(trigger)
        record.run.guidance = action.text
        asked = f"(Asked: {record.question})\n" if record.question else ""
        record.instructions.append(asked + action.text)
        return self._drive(record, record.step if record.question else "adjudicate")

    def _fix(self, trigger: str, action: Action) -> Record:
        record = self._open("fix", trigger)
        for finding in record.findings:
            if finding.id in action.ids:
                finding.state, finding.ordered = "open", True
        record.run.guidance = action.text or None
        return self._drive(record, "adjudicate")

    def _dismiss(self, trigger: str, action: Action) -> Record | None:
        assert self._state.record
        finished = self._state.record.step == "done"
        record = self._open("dismiss", trigger) if finished else self._state.record
        for finding in record.findings:
            if finding.id in action.ids:
                finding.state = "dismissed"
        record.awaiting_approval &= record.needs_work
        if finished:
            return self._runs.conclude(record)
        self.say(trigger, "dismissed", ids=action.ids)
        return None

    def _resume(self, trigger: str, _: Action) -> Record:
        earlier = self._state.record
        assert earlier
        if earlier.step != "done" or earlier.run.ending or earlier.run.trigger not in self._state.handled:
            record = self._runs.reopen(trigger)
            return self._runs.drive(record, record.step)
        record = self._open("fix", trigger)
        return self._drive(record, "adjudicate" if record.reviewed else "review")

    def _review(self, trigger: str, _: Action) -> Record | None:
        base, head = self._runs.subject.tips()
        if base == head:
            self.say(trigger, "nothing_to_review")
            return None
        return self._drive(self._open("review", trigger), "verify")

    def _advise(self, trigger: str, action: Action) -> Record | None:
        state, record = self._state, self._open("message", trigger, action.text)
        self._runs.agents.check([record.implementer])
        advice = self._runs.steps.advise(record, action.text, state.assistant_talk)
        talk = [*state.assistant_talk, f"Maintainer: {action.text}", f"You: {advice.text}"]
        state.assistant_talk, state.assistant_asked = talk[-LONGEST_TALK:], advice.action == "ask"
        runtime, delegates = advice.runtime or self._runtime, advice.action == "delegate"
        self.say(
            f"{trigger}.advice" if delegates else trigger,
            "advice",
            advice=advice,
            cost=record.run.usage.cost_usd,
            runtime=runtime,
        )
        if not delegates:
            return None
        if runtime != self._runtime:
            self._hand_to(runtime)
        return self._work(trigger, Action("work", advice.text))

    def _switch(self, trigger: str, action: Action) -> Record | None:
        if action.runtime:
            self._hand_to(action.runtime)
        self._state.mode = "direct"
        if action.text:
            return self._work(trigger, action)
        self.say(trigger, "mode")
        return None

    def _hand_to(self, runtime: Runtime) -> None:
        self._runs.agents.check((runtime, self._runs.settings.reviewer_for(runtime)))
        self._state.runtime = runtime
        self._forget_session()

    def _listen(self, trigger: str, _: Action) -> None:
        self._state.mode = "assistant"
        self.say(trigger, "mode")

    def _forget(self, trigger: str, _: Action) -> None:
        self._forget_session()
        self._state.assistant_talk = []
        self.say(trigger, "forgotten")

    def _forget_session(self) -> None:
        if self._state.record:
            self._state.record.session = None

    def _reply(self, trigger: str, action: Action) -> None:
        self.say(trigger, action.text, ids=action.ids)
