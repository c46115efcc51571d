"""What comes of a message's review threads and checks: replies, lasting instructions, and notes for the reader."""

import re
from collections.abc import Iterable
from typing import Literal

from ..core.change import Turn
from ..core.discussion import Discussion, Remark, ReviewThread, ThreadReply
from ..core.run import Run
from ..report.text import shorten
from .answers import ThreadAnswer, Work

LONGEST_REPLY = 4_000
LONGEST_REMARKS = 10_000
ABOUT_CI = re.compile(
    r"\b(ci|checks?|builds?|tests?|lint\w*|fail\w*|red|green|broken|workflows?|pipelines?|jobs?|logs?|actions)\b",
    re.IGNORECASE,
)


def note_gaps(run: Run, discussion: Discussion, words: str) -> None:
    """Checks that could not be read matter where one has failed, or where the message is about them."""
    checks = discussion.checks
    if checks.failed or ABOUT_CI.search(words):
        if checks.missing_permissions:
            run.note("missing_permissions", *checks.missing_permissions)
        elif checks.incomplete:
            run.note("checks_unread")
    if discussion.threads_unread:
        run.note("threads_unread")
    if discussion.surplus_threads:
        run.note("surplus_threads", str(discussion.surplus_threads))


def replies_to(discussion: Discussion, work: Work, turn: Turn) -> list[ThreadReply]:
    """A thread that the message was about, and that got no answer, is recorded as such."""
    answers = {answer.id.strip().upper(): answer for answer in work.replies}
    takes_up_all = any(thread.id in answers and not thread.holds_message for thread in discussion.threads)
    replies = []
    for thread in discussion.threads:
        waits = thread.in_review or (takes_up_all and thread.remarks[-1].by != "bot")
        if answer := answers.get(thread.id):
            replies.append(_reply(thread, answer, turn))
        elif thread.replied_in:
            if turn.changed and not (work.question or work.not_done):
                replies.append(_reply(thread, ThreadAnswer(id=thread.id, decision="DONE", reason=work.summary), turn))
        elif waits and not work.question:
            replies.append(ThreadReply(first_comment=thread.first_comment, place=thread.place, kind="unanswered"))
    return replies


def with_context(words: str, discussion: Discussion) -> str:
    """The reviewer and later sessions get no discussion, and "cover that too" would tell them nothing."""
    before = _by_writers(discussion.remarks)
    return f"(After these comments, which are context only:\n\n{before})\n\n{words}" if before else words


def orders_in(discussion: Discussion, replies: Iterable[ThreadReply]) -> list[str]:
    """The threads that now amend the request, so that the reviewer holds the change to them."""
    kinds = {reply.first_comment: reply.kind for reply in replies}
    return [
        f"In the review thread on {thread.place}:\n\n{_by_writers(thread.remarks)}"
        for thread in discussion.threads
        if kinds.get(thread.first_comment) in ("done", "unchanged")
        or (thread.holds_message and kinds.get(thread.first_comment) not in ("declined", "answered"))
    ]


def _by_writers(remarks: Iterable[Remark]) -> str:
    return shorten("\n\n".join(remark.text for remark in remarks if remark.by == "writer"), LONGEST_REMARKS)


def _reply(thread: ReviewThread, answer: ThreadAnswer, turn: Turn) -> ThreadReply:
    kinds: dict[str, Literal["done", "unchanged", "declined", "answered"]] = {
        "DONE": "done" if turn.changed else "unchanged",
        "DECLINED": "declined",
        "ANSWERED": "answered",
    }
    text = shorten(answer.reason, LONGEST_REPLY)
    return ThreadReply(first_comment=thread.first_comment, place=thread.place, kind=kinds[answer.decision], text=text)
