"""Decides from its payload alone whether an event may be for the bot. Who sent it is checked later."""

import re
from dataclasses import dataclass
from typing import Any

from ..chat.commands import parse
from ..settings import Settings
from .markers import Marker
from .payloads import Account, Comment, InlineComment, Issue, Pull, PullReview, Repository

OWN_BRANCH = re.compile(r"ccx[/-]issue-(\d+)(-\d+)?")


@dataclass(frozen=True)
class Trigger:
    repository: Repository
    sender: Account
    issue: Issue  # a `Pull` where the payload has a whole one
    label: str | None = None
    post: Comment | InlineComment | PullReview | None = None

    @property
    def on_pull(self) -> bool:
        return isinstance(self.issue, Pull) or self.issue.pull_request is not None


class NotForUs(Exception):
    pass


def read_trigger(name: str, payload: dict[str, Any], settings: Settings) -> Trigger:
    post: Comment | InlineComment | PullReview | None = None
    label = None
    match name, payload.get("action"):
        case ("issues" | "pull_request" | "pull_request_target", "labeled"):
            label = payload["label"]["name"]
            if label.casefold() != settings.trigger_label.casefold():
                raise NotForUs("the label is not TRIGGER_LABEL")
        case ("issue_comment", "created"):
            post = Comment(**payload["comment"])
        case ("pull_request_review_comment", "created"):
            post = InlineComment(**payload["comment"])
        case ("pull_request_review", "submitted"):
            post = PullReview(**payload["review"])
        case _:
            raise NotForUs("only a new label, comment or review starts a run")
    issue = Pull(**payload["pull_request"]) if "pull_request" in payload else Issue(**payload["issue"])
    trigger = Trigger(Repository(**payload["repository"]), Account(**payload["sender"]), issue, label, post)
    if trigger.sender.type != "User":
        raise NotForUs("the sender is not a person")
    if post and Marker.of(post.body):
        raise NotForUs("it bears the bot's marker")
    if post and not parse(post.body) and not _heard_without_command(trigger, settings):
        raise NotForUs("it holds no command")
    return trigger


def _heard_without_command(trigger: Trigger, settings: Settings) -> bool:
    if not trigger.on_pull or (isinstance(trigger.issue, Pull) and not OWN_BRANCH.fullmatch(trigger.issue.head.ref)):
        return False
    return settings.listen == "all" or (isinstance(trigger.post, PullReview) and trigger.post.requests_changes)
