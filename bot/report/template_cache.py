"""Keeps compiled templates in `__pycache__`, as Python does modules: compiling is a third of a run's own work."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket, FileSystemBytecodeCache

log = logging.getLogger(__name__)


class TemplateCache(FileSystemBytecodeCache):
    def __init__(self, folder: Path, code: Iterable[Path]) -> None:
        """`code` defines the engine's options and filters, which are compiled into each template."""
        super().__init__(str(folder), f"%s.{sys.implementation.cache_tag}.jinja")
        self._made_by = str(sorted(file.stat().st_mtime_ns for file in (Path(jinja2.__file__), *code)))

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(self._made_by + source)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if sys.dont_write_bytecode:
            return
        try:
            super().dump_bytecode(bucket)
        except OSError as error:
            log.debug("A compiled template is not kept: %s", error)
