"""GitHub's API, as the few verbs that the bot needs. The only importer of PyGithub."""

import itertools
import logging
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

from github import Auth, Github, GithubException

from ..errors import Fault, StopSwitch
from ..workspace.secrets import Secrets
from .markers import Marker
from .payloads import Account, Comment, InlineComment, Post, Pull, PullReview
from .retrying import TOKEN_REFUSED, TemporaryFault, with_retries

WRITES_PER_MINUTE = 60  # GitHub allows 80
PAGE = 100
EXPIRY = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (UTC|[+-]\d{4})")
THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor } nodes { id isResolved comments(first: 1) { nodes { databaseId } } } } } } }"""
P = TypeVar("P", bound=Post)
T = TypeVar("T")
log = logging.getLogger(__name__)


class Refused(Fault):
    """GitHub said no, and would say so again."""

    def __init__(self, cause: str, remedy: str, status: int) -> None:
        super().__init__(cause, remedy)
        self.status = status


class Client:
    def __init__(self, api_url: str, repository: str, token: str, secrets: Secrets, stop_switch: StopSwitch) -> None:
        self._api_url = api_url
        self._token = token
        self._secrets = secrets
        self._stop_switch = stop_switch
        self.token_expires: datetime | None = None  # if GitHub has said so
        self._repo = f"/repos/{repository}"
        self._owner, self._name = repository.split("/")
        self._connections = threading.local()  # PyGithub's connection is not safe to share between threads
        self._writes: deque[float] = deque(maxlen=WRITES_PER_MINUTE)
        self._writers: dict[str, bool] = {}
        self._news: list[Comment] = []
        self._news_tag = ""

    def can_write(self, user: Account) -> bool:
        if user.type == "User" and user.login not in self._writers:
            answer = self._unless_missing("GET", f"/collaborators/{quote(user.login)}/permission")
            self._writers[user.login] = bool(answer) and answer["permission"] in ("admin", "write")
        return self._writers.get(user.login, False)

    def remove_label(self, number: int, label: str) -> bool:
        return self._unless_missing("DELETE", f"/issues/{number}/labels/{quote(label, safe='')}") is not None

    def comments(self, number: int) -> list[Comment]:
        return [Comment(**item) for item in self._list(f"/issues/{number}/comments")]

    def news_since(self, when: datetime) -> list[Comment]:
        """The repository's latest comments. Asking costs none of the API's allowance while they stay the same."""
        query = {"since": f"{when:%Y-%m-%dT%H:%M:%SZ}", "sort": "created", "direction": "desc", "per_page": PAGE}
        url, unless = f"{self._repo}/issues/comments", {"If-None-Match": self._news_tag} if self._news_tag else {}
        headers, news = self._request(
            "GET /issues/comments", lambda api: api.requestJsonAndCheck("GET", url, query, unless)
        )
        self._news_tag = headers.get("etag", "")
        self._news = self._news if news is None else [Comment(**item) for item in news]
        return self._news

    def reviews(self, number: int) -> list[PullReview]:
        return [PullReview(**item) for item in self._list(f"/pulls/{number}/reviews")]

    def inline_comments(self, number: int) -> list[InlineComment]:
        return [InlineComment(**item) for item in self._list(f"/pulls/{number}/comments")]

    def pull(self, number: int) -> Pull:
        return Pull(**self._call("GET", f"/pulls/{number}"))

    def pull_from(self, branch: str) -> Pull | None:
        pulls = [Pull(**item) for item in self._list("/pulls", head=f"{self._owner}:{branch}", state="all")]
        return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def comment(self, number: int, body: str) -> Comment:
        return self._post(Comment, f"/issues/{number}/comments", {"body": body}, lambda: self.comments(number))

    def edit_comment(self, comment: Comment, body: str) -> None:
        self._call("PATCH", f"/issues/comments/{comment.id}", {"body": body})

    def review(self, number: int, commit: str, body: str, inline: list[tuple[str, int, str]]) -> PullReview:
        comments = [{"path": path, "line": line, "side": "RIGHT", "body": text} for path, line, text in inline]
        review = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": comments}
        return self._post(PullReview, f"/pulls/{number}/reviews", review, lambda: self.reviews(number))

    def reply(self, number: int, to: Post, body: str) -> InlineComment:
        path = f"/pulls/{number}/comments/{to.id}/replies"
        return self._post(InlineComment, path, {"body": body}, lambda: self.inline_comments(number))

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        pull = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        return self._once(lambda: Pull(**self._send("POST", "/pulls", pull)), lambda: self.pull_from(branch))

    def describe(self, pull: Pull, body: str) -> None:
        self._call("PATCH", f"/pulls/{pull.number}", {"body": body})

    def set_status(self, commit: str, state: str, description: str, url: str) -> None:
        status = {"state": state, "context": "ccx-loop", "description": description, "target_url": url}
        self._call("POST", f"/statuses/{commit}", status)

    def set_draft(self, pull: Pull, draft: bool) -> None:
        name = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        self._mutate(name, pullRequestId=pull.node_id)

    def minimise(self, comment: Post) -> None:
        self._mutate("minimizeComment", subjectId=comment.node_id, classifier="OUTDATED")

    def set_resolved(self, number: int, wanted: dict[int, bool]) -> None:
        """`wanted` is keyed by the id of each thread's first comment."""
        variables: dict[str, Any] = {"owner": self._owner, "name": self._name, "number": number, "after": None}
        while True:
            answer = self._graphql("list review threads", lambda api: api.graphql_query(THREADS, variables))
            page = answer["data"]["repository"]["pullRequest"]["reviewThreads"]
            for thread in page["nodes"]:
                for first in thread["comments"]["nodes"]:
                    if wanted.get(first["databaseId"], thread["isResolved"]) != thread["isResolved"]:
                        name = "unresolveReviewThread" if thread["isResolved"] else "resolveReviewThread"
                        self._mutate(name, threadId=thread["id"])
            if not page["pageInfo"]["hasNextPage"]:
                return
            variables["after"] = page["pageInfo"]["endCursor"]

    def _post(self, kind: type[P], path: str, body: dict[str, Any], existing: Callable[[], Iterable[P]]) -> P:
        def find() -> P | None:
            return next((post for post in existing() if Marker.of(post.body) == Marker.of(body["body"])), None)

        return self._once(lambda: kind(**self._send("POST", path, body)), find)

    def _once(self, create: Callable[[], T], find: Callable[[], T | None]) -> T:
        """A write that failed may have taken effect, so every retry looks for it first."""
        attempts = itertools.count()
        return with_retries(lambda: (find() if next(attempts) else None) or create(), self._stop_switch)

    def _list(self, path: str, **query: str) -> list[Any]:
        items: list[Any] = []
        for number in itertools.count(1):
            items += (page := self._call("GET", path, query={**query, "per_page": PAGE, "page": number}))
            if len(page) < PAGE:
                break
        return items

    def _unless_missing(self, method: str, path: str) -> Any:
        try:
            return self._call(method, path)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def _call(self, method: str, path: str, body: Any = None, query: Any = None) -> Any:
        return with_retries(lambda: self._send(method, path, body, query), self._stop_switch)

    def _send(self, method: str, path: str, body: Any = None, query: Any = None) -> Any:
        if method != "GET":
            self._pace()
        clean = self._scrubbed(body)
        url = self._repo + path
        _, answer = self._request(
            f"{method} {path}", lambda api: api.requestJsonAndCheck(method, url, query, input=clean)
        )
        return answer

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrubbed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        return self._secrets.scrub_text(value) if isinstance(value, str) else value

    def _mutate(self, name: str, **values: str) -> None:
        self._pace()
        self._graphql(name, lambda api: api.graphql_named_mutation(name, values, "clientMutationId"))

    def _graphql(self, what: str, request: Callable[[Any], Any]) -> Any:
        return with_retries(lambda: self._request(what, request)[1], self._stop_switch)

    def _request(self, what: str, request: Callable[[Any], Any]) -> Any:
        if not hasattr(self._connections, "api"):
            # PyGithub's own retry repeats POSTs, and its pacing would hold up every write by a second.
            unpaced: dict[str, Any] = {"retry": None, "seconds_between_requests": 0, "seconds_between_writes": 0}
            self._connections.api = Github(auth=Auth.Token(self._token), base_url=self._api_url, **unpaced).requester
        log.debug("%s", what)
        try:
            headers, answer = request(self._connections.api)
        except GithubException as error:
            raise _classified(what, error) from None
        except (OSError, ValueError) as error:  # no answer, or one that was cut off
            raise TemporaryFault(
                f"GitHub did not answer {what} ({type(error).__name__}).", "Wait until it is back."
            ) from None
        self.token_expires = _expiry(headers.get("github-authentication-token-expiration", "")) or self.token_expires
        return headers, answer

    def _pace(self) -> None:
        if len(self._writes) == WRITES_PER_MINUTE and not self._stop_switch.signal:
            time.sleep(max(0.0, self._writes[0] + 60 - time.monotonic()))
        self._writes.append(time.monotonic())


def _expiry(header: str) -> datetime | None:
    """Such as `2027-01-31 12:00:00 UTC`, or with an offset."""
    return (
        datetime.strptime(header.replace("UTC", "+0000"), "%Y-%m-%d %H:%M:%S %z") if EXPIRY.fullmatch(header) else None
    )


def _classified(what: str, error: GithubException) -> Fault:
    data = error.data if isinstance(error.data, dict) else {}
    said = f"{data.get('message', '')} {data.get('errors') or ''}".strip()[:400]
    headers = {name.lower(): value for name, value in (error.headers or {}).items()}
    if error.status == 429 or "retry-after" in headers or "rate limit" in said.lower():
        wait = 60.0
        if headers.get("retry-after", "").isdigit():
            wait = float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0":
            wait = max(1.0, float(headers.get("x-ratelimit-reset", 0)) - time.time() + 1)
        until = time.strftime("%H:%M UTC", time.gmtime(time.time() + wait))
        return TemporaryFault(f"GitHub's rate limit refused {what}.", f"Wait until {until}.", wait)
    if error.status >= 500:
        return TemporaryFault(f"GitHub answered {what} with {error.status}.", "Wait until it is back.")
    if error.status == 401:
        return Refused(*TOKEN_REFUSED, 401)
    return Refused(
        f"GitHub refused {what} ({error.status} {said}).", "Check the workflow's `permissions`.", error.status
    )
