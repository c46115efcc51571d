"""A hosted job's first minute, beside the first release's: the Action's step, on a daemon that has only the base."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml
from container import engine

from support.github import GitHub

from . import RUNS
from .versions import RELEASE

MOST_RUNS = 3  # each takes minutes
TIMED_CLIENT = f"""#!/bin/sh -e
[ "$1" = build ] || exec {engine.CLIENT} "$@"
date +%s.%N >> "$HOME/build-times"
{engine.CLIENT} "$@" --network=host
date +%s.%N >> "$HOME/build-times"
"""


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
        runs = [[_cold_job(action) for action in (engine.ROOT, release)] for _ in range(min(RUNS, MOST_RUNS))]
    yield "first sign of life on the thread", "within 5 s", _compared(runs, "sign of life")
    yield "cold image build", target, _compared(runs, "build")
    yield "answering `/ccx help`, build included", "", _compared(runs, "step")
    yield "its processor time", "", _compared(runs, "processor")


def _cold_job(action):
    with tempfile.TemporaryDirectory(dir=engine.CACHE) as name, GitHub(Path(name, "github")) as github:
        store = Path(name, "store")
        with engine.daemon(store, engine.ON_THE_MACHINES_NETWORK) as docker:
            docker.provide_base()
        before = _processor_seconds()
        with engine.daemon(store, engine.ON_THE_MACHINES_NETWORK) as docker:
            times = _ask_for_help(action, github, docker, Path(name, "home"))
        return times | {"processor": _processor_seconds() - before}


def _ask_for_help(action, github, docker, home):
    home.mkdir()
    (home / "docker").write_text(TIMED_CLIENT)
    (home / "docker").chmod(0o755)
    github.commit({"README": ""})
    issue = github.open_issue("A request", "")
    described = yaml.safe_load((action / "action.yml").read_text())
    # On the open network, the container reaches the stand-in on loopback, and has no power over the firewall.
    inputs = dict.fromkeys(described["inputs"], "") | {"github_token": github.token, "agent_network": "open"}
    env = github.job_env(github.comment(issue, "/ccx help"), home) | docker.env
    env |= {"CCX_LOOP_INPUTS": json.dumps(inputs), "CCX_LOOP_JOB_TOKEN": github.token}
    env |= {"GITHUB_ACTION_PATH": str(action), "HOME": str(home), "PATH": f"{home}:{engine.SYSTEM_PATH}"}

    began = time.perf_counter()
    script = described["runs"]["steps"][0]["run"]
    with subprocess.Popen(["bash", "-ec", script], env=env, stdout=subprocess.DEVNULL) as step:
        engine.wait_for(lambda: github.reactions or issue.comments[1:] or step.poll() is not None, "a sign", 900)
        sign_of_life = time.perf_counter() - began
    whole = time.perf_counter() - began

    assert step.returncode == 0 and issue.comments[1:], "the job did not answer"
    started, built = map(float, (home / "build-times").read_text().split())
    return {"sign of life": sign_of_life, "build": built - started, "step": whole}


def _processor_seconds():
    """Of the children that have ended: a daemon counts with all that it started."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _compared(runs, clock):
    ours = median(ours[clock] for ours, _ in runs)
    theirs = median(theirs[clock] for _, theirs in runs)
    return f"{ours / theirs:.2f} times ({ours:.1f} s against {theirs:.1f} s)"
