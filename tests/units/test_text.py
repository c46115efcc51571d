"""No text from a person, a model or a build can act on GitHub or on the runner."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ccx_loop.chat.commands import parse
from ccx_loop.core.builds import Build
from ccx_loop.core.files import FileChange
from ccx_loop.record import Checks, Decision, Ending, Evidence, Finding, Notes, Record, Request, Round, Run
from ccx_loop.report import Place, key_of, marked, render, text

PIECES = [
    *("@octocat", "@org/team", "&#64;octocat", "\\@octocat", "fixes #1", "Closes: o/r#2", "resolved GH-3", "fix\n#4"),
    *("![x](https://example.com/x.png)", "<img src=x>", "[x](https://example.com)", "[x]: https://example.com"),
    *("<!-- ccx-loop summary x -->", "<!--", "-->", "</details>", "<details>", "```", "~~~", "`", "``", "\\", "|"),
    *("::error::x", "##[error]x", "\x1b[31m", "\x00", "\r", "\n", "\n\n", "\u2028", " ", "    ", "\t", "\u200b"),
    *("# ", "#", "> ", "- ", "1. ", "---", "===", "**", "_", "$$", "https://example.com/", "/ccx fix", "a", "é", "("),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)
CLOSES = re.compile(r"(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+([\w/.-]*#|GH-)\d")
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Page(HTMLParser):
    """What GitHub would make of some Markdown: its elements, and its text outside and inside code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.words, self.code, self.comments, self._depth = [], "", "", [], 0
        self.feed(GITHUB.render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._depth += tag == "code"

    def handle_endtag(self, tag):
        self._depth -= tag == "code"

    def handle_data(self, data):
        self.code += data if self._depth else ""
        self.words += " " if self._depth else data

    def handle_comment(self, data):
        self.comments.append(data)


def assert_inert(markdown, allowed):
    page = Page(markdown)
    assert set(page.tags) <= set(allowed)
    assert not re.search(r"@\w", page.words)
    assert not CLOSES.search(page.words)
    assert (page.comments, text.MARKER in markdown) == ([], False)
    return page


@given(hostile)
@example("https://example.com/`x <img src=x>`")
def test_a_line_stays_one_line_of_text(outside):
    page = assert_inert(f"{text.inline(outside)}\nafter", ["p", "code"])

    assert page.tags.count("p") == 1
    assert page.words.rstrip().endswith("after")


@given(hostile)
def test_prose_keeps_only_paragraphs_and_code(outside):
    page = assert_inert(f"{text.prose(outside)}\n\nafter", ["p", "code", "pre"])

    assert page.words.rstrip().endswith("after")


@given(hostile)
def test_code_and_blocks_cannot_be_escaped(outside):
    assert assert_inert(f"a {text.code(outside)} b", ["p", "code"]).words.split() == ["a", "b"]
    assert assert_inert(f"{text.block(outside)}\nb", ["p", "code", "pre"]).words.split() == ["b"]


@given(hostile)
def test_a_log_line_is_no_runner_command(outside):
    logged = text.log(outside)

    assert not any(line.lstrip().startswith("::") for line in logged.splitlines())
    assert "##[" not in logged
    assert "\x1b" not in logged


@given(hostile)
def test_a_commit_subject_closes_and_mentions_nothing(outside):
    subject = text.commit_subject(outside)

    assert 0 < len(subject) <= 72
    assert not re.search(r"@\w|[\n\x00]", subject)
    assert not CLOSES.search(subject)


@pytest.mark.parametrize(
    "words", ["a < b & c", "snake_case and 2 * 3", "C:\\temp [1]", "`int(x)` raises", "- 5% of $3"]
)
def test_ordinary_words_read_as_they_were_written(words):
    shown = re.sub(r"</?(p|code)>", "", GITHUB.render(text.inline(words))).strip()

    assert shown == words.replace("`", "").replace("&", "&amp;").replace("<", "&lt;")


def record_full_of(words, many, **changes):
    build = Build(commit="b" * 40, stage="verify", exit_code=1, seconds=1, output=words, log="01-verify.log")
    said = Decision(round=1, turn=1, by="claude", verdict="rejected", reason=words, commit="b" * 40)
    about = dict.fromkeys(("path", "title", "detail", "repro"), words)
    findings = [
        Finding(id=f"F{n}", round=1, by="codex", severity="low", line=1, decisions=[said], repro_before=build, **about)
        for n in range(1, many + 1)
    ]
    notes = Notes(blocked_hosts=[words] * many, undeliverable=[words] * many)
    return Record(
        id="id",
        request=Request(title=words, text=words, source=words),
        base="a" * 40,
        head="b" * 40,
        run=Run(kind="request", trigger="t", start="a" * 40, notes=notes),
        step="done",
        verify_cmd=words,
        answer=words,
        summary=words,
        builds=[build],
        files=[FileChange(path=words, status="added")],
        findings=findings,
        rounds=[
            Round(number=1, commit="b" * 40, reviewer="codex", implementer="claude", build=build, verdict="ISSUES")
        ],
        evidence=Evidence(commit="b" * 40, checks=Checks(), touched_tests=[words] * many),
    ).model_copy(update=changes)


def every_body(words, many):
    place, record = Place(job_url="https://example.com/job"), record_full_of(words, many)
    ended = record.run.model_copy(update={"ending": Ending(outcome="error", cause="fault", message=words)})
    decisions = [(finding, finding.decisions[0]) for finding in record.findings]
    yield "### ❌ Failing", render("summary", place, record=record)
    yield "### ❓ Waiting", render("summary", place, record=record_full_of(words, many, question=words or "?"))
    yield "### 💥 Error", render("summary", place, record=record_full_of(words, many, run=ended))
    yield "**Round 1: Codex", render("round", place, record=record, round=record.rounds[0], unplaced=record.findings)
    yield "**F1 (low)", render("finding", place, finding=record.findings[0])
    yield "F1: **Rejected.**", render("decisions", place, decisions=decisions, in_thread=False)


@settings(max_examples=40)
@given(hostile)
def test_whole_comments_keep_their_layout_whatever_is_in_them(outside):
    for (_, body), (_, tame) in zip(every_body(f"x{outside}x", 2), every_body("x", 2), strict=True):
        page, layout = Page(marked("key", body)), ("details", "h3", "table", "li", "a", "img", "blockquote", "hr")
        assert [tag for tag in page.tags if tag in layout] == [tag for tag in Page(tame).tags if tag in layout]
        assert page.comments == [" ccx-loop key "]
        assert not re.search(r"@\w", page.words)


@settings(max_examples=8)
@given(st.sampled_from(["<", "😀", "`", "word ", "\n"]), st.integers(1, 70_000), st.integers(1, 120))
@example("<", 70_000, 120)
def test_every_body_fits_with_its_verdict_and_marker(piece, length, many):
    for verdict, body in every_body(f"x{piece * length}", many):
        whole = marked("summary key", body)
        assert len(whole) <= 65_536
        assert key_of(whole) == "summary key"
        assert body.startswith(verdict)


@given(hostile)
def test_a_quoted_message_is_no_command(outside):
    assert parse(text.block(f"/ccx stop\n{outside}\n/ccx stop")) == []
