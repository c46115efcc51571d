"""The messages on a thread that no job has handled. Actions drops queued jobs, so each job takes them all."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TypeVar

from ..chat.commands import Command, Message, parse
from ..errors import Fault, Stopped, StopSwitch
from .events import Trigger
from .markers import Marker
from .payloads import Comment, InlineComment, Post, PullReview
from .thread import Thread
from .visible import visible

OLDEST = timedelta(hours=24)  # nothing older than this, before the job's own event, can have been queued
STOP_POLL_SECONDS = 15
P = TypeVar("P", bound=Post)


@dataclass(frozen=True)
class Queued:
    message: Message
    sent_at: datetime
    number: int  # of the issue or pull request that it was written on


def whole(name: str) -> str:
    """The id that stands for every command of one post."""
    return f"{name}.all"


def id_of(trigger: Trigger) -> str:
    if not trigger.post:
        return f"label-{trigger.issue.number}-{trigger.issue.updated_at.timestamp():.0f}"
    return _id(trigger.post)


def _id(post: Post) -> str:
    kind = "review" if isinstance(post, PullReview) else "inline" if isinstance(post, InlineComment) else "comment"
    return f"{kind}-{post.id}"


class Inbox:
    def __init__(self, thread: Thread, trigger: Trigger, *, listen_to_all: bool) -> None:
        self._thread, self._trigger = thread, trigger
        self._own_pull = thread.own and thread.pull is not None
        self._hears_all = listen_to_all and self._own_pull
        self._reviews = {review.id: review for review in self._with_trigger(thread.reviews, PullReview)}
        self._inline = self._with_trigger(thread.inline, InlineComment)
        post = trigger.post
        self._now = (
            post.submitted_at if isinstance(post, PullReview) else post and post.created_at
        ) or trigger.issue.updated_at

    def unhandled(self, handled: set[str], label_id: str | None) -> list[Queued]:
        found: list[Queued] = []
        if label_id and label_id not in handled:
            found.append(Queued(Message(label_id, Command("start")), self._now, self._trigger.issue.number))
        for when, post, commands in self._posts():
            if when < self._now - OLDEST or Marker.of(post.body):
                continue
            new = _unhandled_in(_id(post), commands, handled)
            if new and self._thread.client.can_write(post.user):
                found += [Queued(message, when, self._number_of(post)) for message in new]
        return sorted(found, key=lambda queued: queued.sent_at)

    def _number_of(self, post: Post) -> int:
        return post.number if isinstance(post, Comment) and post.issue_url else self._thread.latest

    def watch_for_stop(self, stop_switch: StopSwitch, done: threading.Event) -> None:
        """A running job cannot be sent an event, so it looks for `/ccx stop` itself."""
        client, known = self._thread.client, {comment.id for comment in self._thread.comments}
        while not done.wait(STOP_POLL_SECONDS):
            with contextlib.suppress(Fault):  # the next look may succeed
                for comment in client.news_since(self._now):
                    fresh = comment.id not in known and comment.created_at >= self._now and not Marker.of(comment.body)
                    stops = fresh and comment.number in self._thread.numbers and Command("stop") in parse(comment.body)
                    if stops and client.can_write(comment.user):
                        stop_switch.request(Stopped("command", "A maintainer asked the run to stop."))

    def _with_trigger(self, posts: list[P], kind: type[P]) -> list[P]:
        """The job's own event counts as it stood in the payload, whatever has been done to it since."""
        own = self._trigger.post
        if type(own) is not kind:
            return posts
        assert isinstance(own, kind)
        return [post for post in posts if post.id != own.id] + [own]

    def _posts(self) -> Iterator[tuple[datetime, Post, list[Command]]]:
        for comment in self._with_trigger(self._thread.comments, Comment):
            on_pull = self._number_of(comment) == self._thread.latest
            commands = _commands(comment, plain=self._hears_all and on_pull)
            yield comment.created_at, comment, self._unless_edited(comment, comment.created_at, commands)
        for review in self._reviews.values():
            if review.submitted_at and review.state.lower() != "dismissed":
                as_one = self._as_one_message(review) if self._is_one_message(review) else None
                yield review.submitted_at, review, as_one or _commands(review, plain=self._hears_all)
        for inline in self._inline:
            parent = self._reviews.get(inline.pull_request_review_id or 0)
            if parent and (self._is_one_message(parent) or parent.state.lower() in ("pending", "dismissed")):
                continue
            # Submitting a review touches the comments that were drafted for it.
            posted = max(inline.created_at, (parent and parent.submitted_at) or inline.created_at)
            commands = [self._in_context(command, inline) for command in _commands(inline, plain=self._hears_all)]
            yield posted, inline, self._unless_edited(inline, posted + timedelta(seconds=2), commands)

    def _unless_edited(self, comment: Comment, posted: datetime, commands: list[Command]) -> list[Command]:
        edited = comment.updated_at > posted and comment is not self._trigger.post
        return [Command("edited")] if commands and edited else commands

    def _is_one_message(self, review: PullReview) -> bool:
        return review.requests_changes and (self._own_pull or bool(parse(review.body)))

    def _as_one_message(self, review: PullReview) -> list[Command]:
        commands = _commands(review, plain=True)
        inline = [comment for comment in self._inline if comment.pull_request_review_id == review.id]
        notes = [f"{_place(comment)}\n{visible(comment.body)}" for comment in inline if comment.user == review.user]
        if not notes:
            return commands
        last = commands.pop() if commands and not commands[-1].is_control else Command("message")
        return [*commands, replace(last, text="\n\n".join(filter(None, [last.text, *notes])))]

    def _in_context(self, command: Command, comment: InlineComment) -> Command:
        """In a finding's thread, `/ccx fix` means that finding; words come with the line that they are about."""
        first = next((other for other in self._inline if other.id == comment.in_reply_to_id), None)
        marker = Marker.of(first.body) if first else None
        finding = marker.about[-1] if marker and marker.kind == "finding" else None
        if command.verb in ("fix", "dismiss"):
            return replace(command, ids=command.ids or ((finding,) if finding else ()))
        return replace(command, text=f"{_place(comment, finding)}\n{command.text}") if command.text else command


def _unhandled_in(post_id: str, commands: list[Command], handled: set[str]) -> list[Message]:
    if whole(post_id) in handled:
        return []
    if commands == [Command("edited")]:
        # The notice has its own id, so that the comment's own job can still take the comment.
        names = [] if post_id in handled else [f"{post_id}.edited"]
    else:
        names = [f"{post_id}.{n}" if n else post_id for n in range(len(commands))]
    return [Message(name, command) for name, command in zip(names, commands, strict=False) if name not in handled]


def _commands(post: Post, *, plain: bool) -> list[Command]:
    return parse(visible(post.body), plain_is_message=plain) if plain or parse(post.body) else []


def _place(comment: InlineComment, finding: str | None = None) -> str:
    line = comment.line or comment.original_line
    return f"On {comment.path}{f':{line}' if line else ''}{f', about {finding}' if finding else ''}:"
