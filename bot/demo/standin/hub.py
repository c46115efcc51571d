"""The stand-in as people use it. What they do to a thread returns the webhook that GitHub would send."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self
from urllib.parse import quote

from . import runner, shapes, smart_http
from .repository import Repository
from .server import Server
from .site import MAINTAINER, Inline, Site
from .state import Comment, Event, Json, ReviewComment, Thread


class StandIn(Site):
    def __init__(
        self, folder: Path, *, host: str = "127.0.0.1", default_branch: str = "main", api_prefix: str = "/api/v3"
    ) -> None:
        self._server = Server(host)
        self._server.site = self
        super().__init__(folder, self._server.url, default_branch, api_prefix)
        smart_http.install_workflow_guard(self)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def git(self, *args: str) -> str:
        return self.repo.git(*args)

    def commit(
        self,
        files: Mapping[str, str | bytes | None],
        *,
        branch: str | None = None,
        start: str | None = None,
        message: str = "Update files",
    ) -> str:
        """A person's push. None deletes a file, and one that opens with `#!` is executable."""
        return self.repo.commit(files, branch or self.default_branch, start, message)

    def add_repository(self, full_name: str) -> Path:
        return Repository(self.folder / f"{full_name}.git", self.default_branch).path

    def attach(self, name: str, content: bytes) -> str:
        number = self.new_id()
        self.attachments[number] = content
        return f"{self.server_url}/user-attachments/files/{number}/{quote(name)}"

    def label(self, thread: Thread, name: str = "ccx", *, by: str = MAINTAINER) -> Event:
        if name not in thread.labels:
            thread.labels.append(name)
        self.touch(thread)
        details = {"action": "labeled", "label": shapes.label(self, name)}
        if thread.is_pull:
            return self._pull_event("pull_request", by, thread, details | {"number": thread.number})
        return self._issue_event("issues", by, thread, details)

    def comment(self, thread: Thread, body: str, *, by: str = MAINTAINER) -> Event:
        comment = shapes.comment(self, thread, self.add_comment(thread, body, by))
        return self._issue_event("issue_comment", by, thread, {"action": "created", "comment": comment})

    def edit(self, comment: Comment, body: str) -> Event:
        thread = next(thread for thread, item in self.all_comments() if item is comment)
        changes = {"body": {"from": comment.body}}
        self.edit_comment(comment, body)
        details = {"action": "edited", "changes": changes, "comment": shapes.comment(self, thread, comment)}
        return self._issue_event("issue_comment", comment.author, thread, details)

    def review(
        self,
        thread: Thread,
        body: str,
        *,
        state: str = "changes_requested",
        inline: Sequence[Inline] = (),
        by: str = MAINTAINER,
    ) -> Event:
        added = self.add_review(thread, body, state.upper(), self.head_sha(thread), inline, by)
        # Unlike REST, the webhook has the state in lower case and no body where it is empty.
        review = shapes.review(self, thread, added) | {"state": state.lower(), "body": body or None}
        return self._pull_event("pull_request_review", by, thread, {"action": "submitted", "review": review})

    def reply(self, thread: Thread, review_comment: ReviewComment, body: str, *, by: str = MAINTAINER) -> Event:
        reply = shapes.review_comment(self, thread, self.add_reply(thread, review_comment, body, by))
        return self._pull_event("pull_request_review_comment", by, thread, {"action": "created", "comment": reply})

    def dispatch(self) -> Event:
        return self._event(
            "workflow_dispatch", MAINTAINER, {"inputs": None, "ref": f"refs/heads/{self.default_branch}"}
        )

    def job_env(self, event: Event, folder: Path, *, depth: int | None = 1) -> dict[str, str]:
        """Lays out a runner under `folder`, and gives the variables of a new job there."""
        return runner.lay_out(self, event, folder, depth)

    def _issue_event(self, name: str, by: str, thread: Thread, details: Json) -> Event:
        return self._event(name, by, details | {"issue": shapes.issue(self, thread)})

    def _pull_event(self, name: str, by: str, thread: Thread, details: Json) -> Event:
        return self._event(name, by, details | {"pull_request": shapes.pull(self, thread)})

    def _event(self, name: str, by: str, details: Json) -> Event:
        return Event(name, details | {"repository": shapes.repository(self), "sender": shapes.user(self, by)})
