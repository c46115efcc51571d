"""Counts what one response costs, from its lines as they pass. It reads both providers' formats."""

import json
import threading
from typing import Any

from ..core.calls import Usage
from .prices import priced

BYTES_PER_TOKEN = 3  # for a response that was cut off before its count; low, so that the estimate errs high
LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")
FAILURES = ("error", "response.failed")


class Meter:
    def __init__(self, model: str, request_bytes: int) -> None:
        self.over = threading.Event()
        self._model, self._request_bytes = model, request_bytes
        self._counts: dict[str, int] = {}
        self._written = 0
        self._accepted = self._exact = False
        self._final: Usage | None = None

    def accept(self) -> None:
        """The provider has begun to answer, so it will charge."""
        self._accepted = True

    def read(self, document: bytes) -> None:
        """Takes one event's data, or a whole plain response."""
        try:
            event = json.loads(document)
        except ValueError:
            return
        if not isinstance(event, dict):
            return
        kind, delta = event.get("type"), event.get("delta")
        about = _object(event.get("message") or event.get("response")) or event
        self._model = str(about.get("model") or self._model)
        if usage := _object(about.get("usage")):
            counts = usage | _object(usage.get("input_tokens_details"))
            self._counts |= {name: count for name, count in counts.items() if isinstance(count, int) and count}
            self._exact = kind != "message_start" and bool(self._counts)
        elif delta:
            self._written += len(delta) if isinstance(delta, str) else _length(_object(delta))
        if kind in FAILURES and not (self._counts or self._written):
            self._accepted = False
        if kind in LAST_EVENTS:
            self.over.set()

    @property
    def usage(self) -> Usage:
        if self._final:
            return self._final
        over = self.over.is_set()
        usage = self._priced() if self._accepted else Usage()
        self._final = usage if over else None
        return usage

    def _priced(self) -> Usage:
        count = self._counts.get
        # Anthropic counts cached tokens beside the input, and OpenAI within it.
        read, written = count("cache_read_input_tokens", 0), count("cache_creation_input_tokens", 0)
        given = count("input_tokens", 0) + read + written
        estimate = 0 if self._exact else self._written // BYTES_PER_TOKEN
        return priced(
            self._model,
            input_tokens=given or self._request_bytes // BYTES_PER_TOKEN,
            cache_read=read + count("cached_tokens", 0),
            cache_write=written,
            output_tokens=max(count("output_tokens", 0), estimate),
        )


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _length(delta: dict[str, Any]) -> int:
    return sum(len(str(delta.get(key, ""))) for key in ("text", "thinking", "partial_json"))
