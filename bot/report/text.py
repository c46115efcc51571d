"""Keeps text from people, models and builds as text, in Markdown, commit messages and logs."""

import re

MARKER = "<!-- ccx-loop"
JOINER = "\u2060"  # invisible, but it ends a mention, a closing keyword or a marker

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CLOSING = re.compile(r"(?i)(clos|fi|resolv)(?=(?:e[sd]?|x|xe[sd])\W{1,20}(?:\d|gh-\d|https?:|[\w.-]+/[\w.-]+#))")
# A code span counts only after a space: straight after a URL, GitHub would take its backtick for part of the link.
_CODE_SPAN = re.compile(r"((?:^|(?<= )|(?<= \())`[^`]+`)(?!`)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "[": "&#91;", "`": "&#96;", "\\": "&#92;"})
_EMPHASIS = re.compile(r"[*~|$]|(?<![^\W_])_|_(?![^\W_])")
_FENCE = re.compile(r"^(`{3,}|~{3,})[^`\n]*\n(.*?)\n\1[ \t]*$", re.MULTILINE | re.DOTALL)


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", _ANSI.sub("", re.sub(r"\r\n?", "\n", text)))


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} … {len(text) - limit // 2 * 2:,} characters left out … {text[-(limit // 2) :]}"


def inline(text: str) -> str:
    """Markdown for one line that shows `text`, with its code spans kept."""
    pieces = _CODE_SPAN.split(" ".join(_defused(text).split()))
    pieces[::2] = [_EMPHASIS.sub(r"\\\g<0>", p.translate(_ENTITIES)).replace("@", f"@{JOINER}") for p in pieces[::2]]
    # What would make it a heading, a list, a rule or a table if it began a line.
    return re.sub(r"^(\d*)([-+#=:.)])(?!\w)", r"\1\\\2", "".join(pieces))


def prose(text: str) -> str:
    """Markdown for several lines, with their fenced code kept."""
    pieces = _FENCE.split(without_controls(text))
    blocks = []
    for number, piece in enumerate(pieces):
        if number % 3 == 0:
            blocks.append("\n".join(map(inline, _CLOSING.sub(rf"\1{JOINER}", piece).split("\n"))).strip())
        elif number % 3 == 2:
            blocks.append(block(piece))
    return "\n\n".join(filter(None, blocks))


def code(text: str) -> str:
    text = " ".join(_defused(text).strip().replace("\n", " ⏎ ").split()) or "·"
    ticks, pad = "`" * (_most_backticks(text) + 1), " " * ("`" in text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def block(text: str, language: str = "text") -> str:
    return fenced(without_controls(text).replace(MARKER, f"<!--{JOINER} ccx-loop"), language)


def fenced(text: str, language: str = "") -> str:
    """`text` as it is, in a fence that it cannot close."""
    fence = "`" * max(3, _most_backticks(text) + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def title(text: str, limit: int) -> str:
    """One line for a commit or a pull request, which cannot mention, close an issue or switch off CI."""
    line = " ".join(_defused(text).split()).replace("@", f"@{JOINER}")
    line = re.sub(r"(?i)\[(?=skip |no ci|ci skip|actions skip)", f"[{JOINER}", line)
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def commit_subject(text: str) -> str:
    return title(text.strip().partition("\n")[0], 72) or "Change the code"


def log(text: str) -> str:
    """For a terminal or a job's log, where the runner takes `::` at a line's start, and `##[` anywhere, as commands."""
    return re.sub(r"(?m)^([^\S\n]*:)(?=:)", r"\1 ", without_controls(text)).replace("##[", "## [")


def _defused(text: str) -> str:
    text = re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", without_controls(text))
    return _CLOSING.sub(rf"\1{JOINER}", text).replace("<!--", f"<!--{JOINER}")


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)
