"""debug.log in the run folder: what the bot did and what went wrong, for understanding a failure afterwards."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

NAME = "debug.log"


class _Handler(logging.Handler):
    """Opens the file for each line, since a build that runs `git clean` may have removed it."""

    def __init__(self, path: Path, scrub: Callable[[str], str]) -> None:
        super().__init__()
        self._path = path
        self._scrub = scrub
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError), self._path.open("a", encoding="utf-8") as file:
            file.write(f"{self._scrub(self.format(record))}\n")


@contextlib.contextmanager
def debug_log(folder: Path, scrub: Callable[[str], str]) -> Iterator[None]:
    logger = logging.getLogger(__package__)
    handler = _Handler(folder / NAME, scrub)
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
