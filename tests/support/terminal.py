"""A real pseudo-terminal, which is the program's controlling one, so Ctrl-C is a signal."""

import os
import pty
import select
import subprocess

from support.local import CCX_LOOP
from support.script import wait_until


class Terminal:
    def __init__(self, project, *args, **env):
        self._keys, theirs = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", CCX_LOOP, *args],
            cwd=project.path,
            env=project.env | {"TERM": "xterm"} | env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        self.screen = ""
        self._read = 0

    def expect(self, words):
        def is_shown():
            self._take_output()
            return words in self.screen[self._read :]

        try:
            wait_until(is_shown)
        except AssertionError:
            raise AssertionError(f"{words!r} never came after:\n{self.screen[self._read :]}") from None
        self._read = self.screen.index(words, self._read) + len(words)

    def type(self, keys):
        os.write(self._keys, keys.encode())

    def close(self):
        """As when its window is closed."""
        if self._keys is not None:
            os.close(self._keys)
        self._keys = None

    def _take_output(self):
        try:
            while select.select([self._keys], [], [], 0)[0] and (chunk := os.read(self._keys, 65536)):
                self.screen += chunk.decode(errors="replace")
        except OSError:  # the program has ended
            return

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.close()
