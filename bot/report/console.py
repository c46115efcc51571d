"""Reports in a terminal or a job's log."""

import sys

from . import text


def print_line(line: str) -> None:
    print(text.log(line), flush=True)


def print_markdown(markdown: str) -> None:
    """Rendered for a person at a terminal; as it is for a pipe, where wrapping would only get in the way."""
    markdown = text.log(markdown).replace(text.JOINER, "")
    if not sys.stdout.isatty():
        print_line(f"\n{markdown}")
        return
    from rich.console import Console  # slow to load
    from rich.markdown import Markdown

    Console().print("", Markdown(markdown), "")
