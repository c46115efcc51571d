"""Keeps known secret values out of whatever the bot writes, in the forms in which programs print them.

A long value is looked for by its letters and digits alone, so no quoting, escaping or wrapping hides it.
"""

import base64
import bisect
import html
import itertools
import json
import os
import re
import string
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from ..settings import Settings
from .secret_values import SHORTEST, is_secret, secret_parts, secret_values

MASK = b"[secret]"
LONGEST_SECRET = 128 << 10  # Linux allows no longer variable
NEVER_ESCAPED = (string.ascii_letters + string.digits + "._-").encode()
PUNCTUATION = bytes(byte for byte in range(256) if byte not in NEVER_ESCAPED)
# What stands for punctuation or a line break, but is written with letters or digits. `E` begins pytest's lines.
ESCAPE = re.compile(
    rb"\\(?:u001[bB]\[[0-9;]*m|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-3][0-7]{2}|nE(?= )|[nrt])"
    rb"|%(?:25)?[0-9a-fA-F]{2}|&#?\w{2,6};|\x1b\[[0-9;]*m|\nE(?= )"
)
JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*')
JSON_ESCAPE = re.compile(rb"\\u[dD][89abAB]..\\u....|\\u....|\\.")


def known_secrets(settings: Settings, credentials: Iterable[str] = ()) -> "Secrets":
    return Secrets([*secret_values(settings), *credentials])


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        # Each form, with the value that it gives away.
        self._exact: dict[bytes, str] = {}
        self._bare: dict[bytes, str] = {}
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        """Also its parts, such as the lines of a key. Other threads may be scrubbing meanwhile."""
        exact = dict(self._exact)
        bare = dict(self._bare)
        for part in {value.strip(), *secret_parts(value)}:
            if len(part) < SHORTEST:
                continue
            texts = _escaped(part)
            for form in texts | _in_base64(os.fsencode(part)):
                letters = _bare(form)
                # Without its punctuation, `pass!word` is an ordinary word.
                distinctive = len(letters) >= 16 or (len(letters) >= 8 and is_secret("", letters.decode()))
                if distinctive:
                    bare[letters] = part
                if form in texts or not distinctive:
                    exact[form] = part
        self._exact = exact
        self._bare = bare

    def values_in(self, data: bytes) -> set[str]:
        letters = _bare(data) if self._bare else b""
        found = {value for form, value in self._exact.items() if form in data}
        return found | {value for form, value in self._bare.items() if form in letters}

    def found_in(self, data: bytes) -> bool:
        return bool(self.values_in(data))

    def scrub(self, data: bytes) -> bytes:
        """Lines stay lines, and JSON stays JSON, whether it is all of `data` or one line of it."""
        if not self.found_in(data):
            return data
        marks = bytearray(len(data))
        for start, end in self._places(data):
            marks[start:end] = b"\1" * (end - start)
        all_json = _is_json(data)
        lines = []
        start = 0
        for line in data.split(b"\n"):
            own = marks[start : start + len(line)]
            start += len(line) + 1
            if 1 in own:
                in_json = all_json or _is_json(line.removeprefix(b"data:"))
                line = _mask_json(line, own) if in_json else _mask(line, own)
            lines.append(line)
        return b"\n".join(lines)

    def scrub_text(self, text: str) -> str:
        return self.scrub(text.encode(errors="backslashreplace")).decode(errors="replace")

    def _places(self, data: bytes) -> Iterator[tuple[int, int]]:
        for form in self._exact:
            yield from ((start, start + len(form)) for start in _starts(form, data))
        blanked = ESCAPE.sub(lambda escape: b" " * len(escape[0]), data)
        letters = blanked.translate(None, PUNCTUATION)
        runs = [run.span() for run in re.finditer(rb"[\w.-]+", blanked)]
        letters_before = [0, *itertools.accumulate(end - start for start, end in runs)]

        def place_of(letter: int) -> int:
            run = bisect.bisect(letters_before, letter) - 1
            return runs[run][0] + letter - letters_before[run]

        for form in self._bare:
            yield from ((place_of(start), place_of(start + len(form) - 1) + 1) for start in _starts(form, letters))


def _bare(data: bytes) -> bytes:
    return ESCAPE.sub(b"", data).translate(None, PUNCTUATION)


def _starts(form: bytes, data: bytes) -> Iterator[int]:
    start = -1
    while (start := data.find(form, start + 1)) >= 0:
        yield start


def _escaped(value: str) -> set[bytes]:
    """As JSON, Python, shells, URLs and XML write it; and each of those inside JSON."""
    raw = os.fsencode(value)
    forms = {value, repr(value)[1:-1], repr(raw)[2:-1], repr(f"{value}'\"")[1:-4]}
    forms |= {value.replace("'", quoted) for quoted in ("'\\''", "'\"'\"'")}
    forms |= {re.sub(special, r"\\\g<0>", value) for special in (r'["$`\\]', r"[^\w%+./:=@~#-]")}
    forms |= {quote(raw), quote(raw, safe=""), quote(raw, safe="!*'()"), quote_plus(raw)}
    forms |= {html.escape(value), html.escape(value, quote=False)}
    for _ in range(2):
        forms |= {json.dumps(form, ensure_ascii=only)[1:-1] for form in forms for only in (True, False)}
    return set(map(os.fsencode, forms))


def _in_base64(value: bytes) -> set[bytes]:
    """At each of the three alignments, the characters that do not depend on what stands around the value."""
    forms = set()
    for before, encode in itertools.product(range(3), (base64.b64encode, base64.urlsafe_b64encode)):
        first = (before * 8 + 5) // 6
        end = (before + len(value)) * 8 // 6
        forms.add(encode(bytes(before) + value)[first:end])
    return forms


def _is_json(data: bytes) -> bool:
    if not data.lstrip().startswith((b"{", b"[", b'"')):
        return False
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True


def _mask(text: bytes, marks: bytearray) -> bytes:
    return MASK.join(text[kept.start() : kept.end()] for kept in re.finditer(rb"^\0*|\0+|(?<=\x01)\Z", marks))


def _mask_json(line: bytes, marks: bytearray) -> bytes:
    """Masks inside strings only, and never half of an escape."""

    def masked(token: re.Match[bytes]) -> bytes:
        own = marks[token.start() : token.end()]
        if 1 not in own:
            return token[0]
        if not token[0].startswith(b'"'):
            return b'"' + MASK + b'"'
        for escape in JSON_ESCAPE.finditer(token[0]):
            if 1 in own[escape.start() : escape.end()]:
                own[escape.start() : escape.end()] = b"\1" * len(escape[0])
        own[0] = own[-1] = 0
        return _mask(token[0], own)

    return JSON_TOKEN.sub(masked, line)
