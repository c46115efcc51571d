"""This checkout and the first release, each as something that can run a job on the stand-in."""

import compileall
import contextlib
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from support import namespace
from support.github import GitHub
from support.models import ScriptedModels
from support.script import PASS, defect, done, greet, issues
from support.site import Site

from . import seconds

RELEASE = "5b7e273"


@dataclass(frozen=True)
class Version:
    unconfined: str  # the module that runs a job without root
    env: dict = field(default_factory=dict)
    answer_keys: tuple = tuple(done())

    def done(self, **decisions):
        return {key: value for key, value in done(**decisions).items() if key in self.answer_keys}

    def job(self):
        return {"argv": [sys.executable, "-Pm", self.unconfined], **self.env}

    def script_two_rounds(self, models):
        turns = [greet("hello world")[0], self.done(), greet("hello, world")[0], self.done(F1="FIXED")]
        models.script(implementer=turns, reviewer=[issues(defect()), PASS])


@contextlib.contextmanager
def both_versions():
    """The release comes from git's history, and runs with this checkout's libraries and CLIs."""
    with tempfile.TemporaryDirectory() as folder:
        archive = ["git", "archive", "--prefix=ccx_loop/", f"{RELEASE}:bot"]
        subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(archive, cwd=namespace.ROOT), check=True)
        for package in (folder, namespace.ROOT / "bot"):
            compileall.compile_dir(package, quiet=2)
        release = Version("ccx_loop.demo.scratch", {"PYTHONPATH": folder}, ("summary", "question", "decisions"))
        yield Version("ccx_loop.demo.action"), release


@contextlib.contextmanager
def new_site(hub_class=GitHub):
    with tempfile.TemporaryDirectory() as folder, hub_class(Path(folder, "hub")) as hub, ScriptedModels() as models:
        yield Site(Path(folder), hub, models), models


def own_seconds(job):
    """From the job's start to its end, less the time of the CLIs and the builds."""
    taken = seconds(job.process.wait)
    assert job.wait().outcome == "passed", job.log
    result = job.result
    baselines = [result["baseline"]] if "baseline" in result else result["facts"][0]["builds"]
    theirs = [*result["run"]["calls"], *baselines, *(round["build"] for round in result["rounds"])]
    return taken - sum(step["seconds"] for step in theirs)


def in_namespaces(module):
    """What that module prints as JSON, where it may add users and firewall rules."""
    inside = [*namespace.UNSHARE, *namespace.REAPER, sys.executable, "-m", module]
    return json.loads(subprocess.check_output(inside))
