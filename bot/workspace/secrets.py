"""Keeps known secret values out of whatever the bot writes."""

import base64
from collections.abc import Iterable


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        plain = [value.encode() for value in values]
        encoded = [base64.b64encode(prefix + value) for value in plain for prefix in (b"", b"x-access-token:")]
        self._values = sorted({*plain, *encoded}, key=len, reverse=True)

    def found_in(self, data: bytes) -> bool:
        return any(value in data for value in self._values)

    def scrub(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, b"[secret]")
        return data

    def scrub_text(self, text: str) -> str:
        return self.scrub(text.encode(errors="backslashreplace")).decode()
