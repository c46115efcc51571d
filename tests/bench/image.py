"""The image that every hosted job builds, beside the first release's."""

import resource
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from container import engine

from . import seconds

RELEASE = "5b7e273"
RUNS = 3


def measure():
    target = f"at most 0.67 times {RELEASE}'s"
    if obstacle := engine.obstacle():
        yield "cold image build", target, f"not run: {obstacle}"
        return
    engine.base_archive()
    with tempfile.TemporaryDirectory(dir=engine.CACHE) as name:
        release = Path(name, "release")
        release.mkdir()
        engine.output("git", "archive", f"--output={release}.tar", RELEASE, cwd=engine.ROOT)
        engine.output("tar", "-xf", f"{release}.tar", "-C", release)
        runs = [[_cold_build(action) for action in (engine.ROOT, release)] for _ in range(RUNS)]
    yield "cold image build", target, _compared(runs, "wall")
    yield "its processor time", "", _compared(runs, "processor")


def _cold_build(action):
    """In a new store that holds only the base image."""
    with tempfile.TemporaryDirectory(dir=engine.CACHE) as store:
        with engine.daemon(store, engine.ON_THE_MACHINES_NETWORK) as docker:
            docker.provide_base()
        before = _processor_seconds()
        with engine.daemon(store, engine.ON_THE_MACHINES_NETWORK) as docker:
            wall = seconds(partial(docker.build, action))
        return {"wall": wall, "processor": _processor_seconds() - before}


def _processor_seconds():
    """Of the children that have ended: a daemon counts with all that it started."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _compared(runs, clock):
    ours = median(ours[clock] for ours, _ in runs)
    theirs = median(theirs[clock] for _, theirs in runs)
    return f"{ours / theirs:.2f} times ({ours:.0f} s against {theirs:.0f} s)"
