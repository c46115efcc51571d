"""Starts with each Python of a build, and runs the watcher.

That code gets no file name. With one, coverage.py would count it as the project's, and a gate on coverage would fail.
"""

import os

HOOKS = os.path.dirname(__file__)  # noqa: PTH120

with open(f"{HOOKS}/ccx_loop_watcher.py", "rb") as file:  # noqa: PTH123
    exec(compile(file.read(), "<ccx-loop>", "exec"), {"__name__": __name__, "HOOKS": HOOKS})
