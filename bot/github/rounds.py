"""Posts each round as a review, and each decision in its finding's thread."""

import contextlib
from collections import defaultdict
from itertools import islice

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from ..errors import Fault
from ..record import Decision, Finding, Record, Round
from ..report import Place, marked, render
from ..workspace.git import GitFailed
from .branch import Branch
from .client import Refused
from .payloads import InlineComment
from .thread import Thread

MOST_INLINE = 30
LONGEST_DIFF_LINES, LONGEST_LINE = 20_000, 500


class Rounds:
    def __init__(self, thread: Thread, branch: Branch, place: Place) -> None:
        self._thread, self._branch, self._git, self._place = thread, branch, branch.git, place
        self._resolved: dict[int, bool] = {}
        self._delivered: set[str] = set()
        self._inline_unread = False

    def post(self, record: Record, *, final: bool) -> None:
        """Reproducers are shown with a finding, and with its fix, so each waits for its step."""
        self._post_decisions(record, final=final)
        for round in record.rounds:
            if final or round is not record.rounds[-1] or record.step != "reproduce":
                self._post_round(record, round)
        if final:
            self._post_decisions(record, final=True)

    def settle_threads(self, record: Record) -> None:
        """Best effort. A fix counts once the reviewer has seen it."""
        closed = ("withdrawn", "dismissed", "fixed") if record.reviewed else ("withdrawn", "dismissed")
        threads = {f.id: self._thread.posted.get(_key(record, f)) for f in record.findings}
        wanted = {post.id: f.state in closed for f in record.findings if (post := threads[f.id])}
        if wanted and wanted != self._resolved:
            with contextlib.suppress(Fault):
                self._thread.client.set_resolved(self._thread.latest, wanted)
                self._resolved = wanted

    def _post_round(self, record: Record, round: Round) -> None:
        thread, key = self._thread, f"round {record.id} {round.number}"
        findings = [finding for finding in record.findings if finding.round == round.number]
        if key not in thread.posted:
            inline = [
                finding for finding in findings[:MOST_INLINE] if thread.pull and self._in_diff(record, round, finding)
            ]
            try:
                self._review(record, round, key, findings, inline)
            except Refused as refusal:
                if refusal.status != 422:
                    raise
                # GitHub's diff is not the one that we expected, or a force-push has removed the commit.
                thread.comment(key, render("round", self._place, record=record, round=round, unplaced=findings))
        if self._inline_unread:
            thread.load_inline()
            self._inline_unread = False
        self._place.links[str(round.number)] = thread.posted[key].html_url
        for finding in findings:
            self._place.links[finding.id] = thread.posted.get(_key(record, finding), thread.posted[key]).html_url

    def _review(self, record: Record, round: Round, key: str, findings: list[Finding], inline: list[Finding]) -> None:
        thread, place = self._thread, self._place
        body = render("round", place, record=record, round=round, unplaced=[f for f in findings if f not in inline])
        if not thread.pull:
            thread.comment(key, body)
            return
        comments = [(f.path, f.line or 0, marked(_key(record, f), render("finding", place, finding=f))) for f in inline]
        self._inline_unread = bool(inline)
        thread.posted[key] = thread.client.review(thread.pull.number, round.commit, marked(key, body), comments)

    def _post_decisions(self, record: Record, *, final: bool) -> None:
        thread = self._thread
        loose: dict[str, list[tuple[Finding, Decision]]] = defaultdict(list)
        for finding in record.findings:
            for number, decision in enumerate(finding.decisions):
                unbuilt = not final and record.step == "verify" and decision.commit == record.head
                if unbuilt or finding.id not in self._place.links or not self._on_branch(decision):
                    continue
                first, key = thread.posted.get(_key(record, finding)), f"decision {record.id} {finding.id} {number}"
                if not isinstance(first, InlineComment):
                    loose[f"decisions {record.id} {decision.turn}"].append((finding, decision))
                elif key not in thread.posted:
                    body = render("decisions", self._place, decisions=[(finding, decision)], in_thread=True)
                    thread.posted[key] = thread.client.reply(thread.latest, first, marked(key, body))
        for key, decisions in loose.items():
            thread.comment(key, render("decisions", self._place, decisions=decisions, in_thread=False))

    def _on_branch(self, decision: Decision) -> bool:
        if decision.commit not in self._delivered and self._git.contains(self._branch.pushed or "", decision.commit):
            self._delivered.add(decision.commit)
        return decision.commit in self._delivered

    def _in_diff(self, record: Record, round: Round, finding: Finding) -> bool:
        """One line outside the diff makes GitHub refuse the whole review."""
        file = next((file for file in record.files if file.path == finding.path), None)
        if not file or not finding.line or file.added + file.removed > LONGEST_DIFF_LINES // 4:
            return False
        try:
            lines = self._git.patch(record.base, round.commit, file.path, file.old_path or file.path)
            # The parser gets a plain header, since it does not understand every name that git quotes.
            hunks = [line[:LONGEST_LINE].decode(errors="replace") for line in islice(lines, LONGEST_DIFF_LINES)]
            start = next((n for n, line in enumerate(hunks) if line.startswith("@@")), len(hunks))
            patch = PatchSet(["--- a/file\n", "+++ b/file\n", *hunks[start:]])
        except (GitFailed, UnidiffParseError):
            return False
        return any(0 <= finding.line - hunk.target_start < hunk.target_length for part in patch for hunk in part)


def _key(record: Record, finding: Finding) -> str:
    return f"finding {record.id} {finding.id}"
