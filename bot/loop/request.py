"""Turns a request file's bytes into a request."""

from ..core.change import Request
from ..errors import Fault

LARGEST_REQUEST = 400_000  # bytes


def request_text(data: bytes, source: str) -> str:
    if len(data) > LARGEST_REQUEST:
        raise Fault(
            f"{source} is larger than {LARGEST_REQUEST:,} bytes.", "Shorten it, and commit bulky data as files."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Fault(f"{source} is not UTF-8 text (UTF-16 or a Windows code page, perhaps).", "Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def request_from(text: str, source: str, title: str | None = None) -> Request:
    text = request_text(text.encode(), source).strip()
    if not text:
        raise Fault(f"{source} is empty.", "Write what you want changed.")
    return Request(title=title or text.partition("\n")[0].strip("# "), text=text, source=source)
