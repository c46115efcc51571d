"""Runs as `sitecustomize`, and attaches the recorder if this Python imports a test runner.

It runs in the project's interpreter, from Python 3.6 on, so it imports nothing that is not loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOOKS: str = globals()["HOOKS"]
RECORDER = "ccx_loop_recorder"


class RunnerWatcher:
    """An import finder that finds nothing of its own."""

    def __init__(self) -> None:
        self.awaited = {"_pytest.config", "unittest.main", "tox.tox_env.api"}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in self.awaited:
            return None
        self.awaited.remove(name)
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path)
        if not spec or not isinstance(spec.loader, SourceFileLoader):
            return None

        class Attaching(SourceFileLoader):
            def exec_module(self, module: "Any") -> None:
                super().exec_module(module)
                attach_recorder(module)

        spec.loader = Attaching(name, spec.loader.path)
        return spec


def attach_recorder(runner: "Any") -> None:
    from contextlib import suppress
    from types import ModuleType

    with suppress(Exception):  # the bot then reads the runner's own summary
        if RECORDER not in sys.modules:
            recorder = ModuleType(RECORDER)
            with open(f"{HOOKS}/{RECORDER}.py", "rb") as file:  # noqa: PTH123
                exec(compile(file.read(), "<ccx-loop>", "exec"), vars(recorder))
            sys.modules[RECORDER] = recorder
        sys.modules[RECORDER].attach(runner)


def run_the_real_sitecustomize() -> None:
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.path[:] = [folder for folder in sys.path if folder != HOOKS]
if "CCX_LOOP_RESULTS" in os.environ:
    sys.meta_path.insert(0, RunnerWatcher())
run_the_real_sitecustomize()
