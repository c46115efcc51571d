"""What a person reading rendered Markdown could see. Hidden text must not steer an agent."""

import re
import unicodedata
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

IMAGE = "[image not shown]"
_HIDDEN_HTML = re.compile(r"<!--.*?(?:-->|\Z)|<\?.*?(?:>|\Z)|<![A-Z\[].*?(?:>|\Z)", re.DOTALL)
_IMAGE = re.compile(r"!\[[^\]]*\](?:\([^)]*\)|\[[^\]]*\])|<img\b[^>]*>", re.IGNORECASE)
_LINK_TITLE = re.compile(r"(?<=\]\()([^\s)]+)\s+(?:\"[^\"]*\"|'[^']*')(?=\))")
_INVISIBLE = re.compile("[\ufe00-\ufe0d\U000e0000-\U000e0fff\u3164\u115f\u1160\uffa0]")
# Persian, Indic scripts and emoji are spelt with single joiners; elsewhere a joiner is only a hiding place.
_STRAY_JOINERS = re.compile(r"(?<![^\x00-\x7f])[\u200c\u200d]+|[\u200c\u200d]{2,}")


def plain(text: str) -> str:
    """Without its invisible characters."""
    text = _INVISIBLE.sub("", re.sub(r"\r\n?", "\n", text))
    text = "".join(c for c in text if c in "\n\t\u200c\u200d" or unicodedata.category(c) not in ("Cf", "Cc"))
    return _STRAY_JOINERS.sub("", text)


def visible(markdown: str) -> str:
    text = plain(markdown)
    lines: list[str | None] = [*text.split("\n")]
    found: dict[str, Any] = {}
    for token in MarkdownIt("commonmark").parse(text, found):
        if token.type in ("inline", "html_block") and token.map:
            _rewrite(lines, token.map, _shown("\n".join(line or "" for line in lines[slice(*token.map)]), token))
    # A link definition is never shown; one that is used gives at most its address.
    for label, link in [
        *found.get("references", {}).items(),
        *(("", link) for link in found.get("duplicate_refs", [])),
    ]:
        used = label and text.upper().count(f"[{label}]") > 1
        _rewrite(lines, link["map"], f"[{label}]: {link['href']}" if used else None)
    return "\n".join(line for line in lines if line is not None).strip()


def _shown(source: str, token: Token) -> str:
    children = token.children or []
    if token.type == "inline" and not any(child.type in ("html_inline", "image", "link_open") for child in children):
        return source
    code = [child.content for child in children if child.type == "code_inline"]

    def unless_in_code(replacement: str) -> Any:
        return lambda found: found[0] if any(found[0] in span for span in code) else replacement

    return _LINK_TITLE.sub(r"\1", _IMAGE.sub(unless_in_code(IMAGE), _HIDDEN_HTML.sub(unless_in_code(""), source)))


def _rewrite(lines: list[str | None], span: list[int], text: str | None) -> None:
    start, end = span
    lines[start:end] = [text, *[None] * (end - start - 1)]
