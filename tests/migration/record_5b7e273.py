"""Runs 5b7e273, and records what it left behind at each moment at which it could have stopped.

This made `5b7e273.json.xz`. It needs root, and a checkout of that commit in which `make test` has run:

    PYTHONPATH=OLD/tests OLD/.venv/bin/python tests/migration/record_5b7e273.py

So every import below is that release's own.
"""

import base64
import copy
import json
import lzma
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from ccx_loop.demo.models import Hang, Refuse, ScriptedModels, Write
from ccx_loop.demo.standin import StandIn
from support import namespace
from support.local import Project
from support.script import PASS, defect, done, greet, issues, wait_until
from support.site import Site

FOLDER = Path("/tmp/story")
TESTS = {"tests/test_greeting.sh": "grep -q hello greeting.txt\n"}
VERIFY = "echo > report.txt && sh check.sh && sh tests/test_greeting.sh"
FOUND = issues(defect(repro="grep -q , greeting.txt"))
FIRST = greet("hello world", summary="The world is greeted.")
FIX = greet("hello, world", summary="The comma is there.", F1="FIXED")
REJECT = [done("No comma.", F1="REJECTED")]
TAMPER = [Write("tests/test_greeting.sh", "true\n"), *greet("good day")]
DOWN = Refuse(401, {"type": "authentication_error", "message": "invalid key"})

# The implementer's lines, the reviewer's, the messages that follow the first run, and the settings.
STORIES = {
    "passed": ([*FIRST, *FIX], [FOUND, PASS], [], {"SUMMARY_MODEL": None}),
    "question": ([done(question="Which world?")], [], [], {}),
    "question after a review": ([*FIRST, done(question="Which comma?")], [FOUND], [], {}),
    "approval": (FIRST, [FOUND], [], {"APPROVAL": "true"}),
    "disputed": ([*FIRST, *REJECT], [FOUND], [], {}),
    "dismissed": ([*FIRST, *REJECT], [FOUND], ["/ccx dismiss F1"], {}),
    "order refused": ([*FIRST, *REJECT, *REJECT], [FOUND], ["/ccx fix F1"], {}),
    "order followed": ([*FIRST, *REJECT, *FIX], [FOUND, PASS], ["/ccx fix F1"], {}),
    "failing": ([*greet("broken"), done()], [PASS], [], {}),
    "out of rounds": ([*FIRST, *FIX], [FOUND], [], {"MAX_ROUNDS": "1"}),
    "tampered": (TAMPER, [PASS], [], {}),
    "review only": (FIRST, [PASS, FOUND], ["/ccx review"], {}),
    "answered": ([*FIRST, done("Because it is polite.")], [PASS], ["/ccx why greet?"], {}),
    "follow-up": ([*FIRST, *greet("hello world!")], [PASS, PASS], ["/ccx shout"], {}),
    "no change": ([done("It is there already.")], [], [], {}),
    "by codex": ([*FIRST, *REJECT], [FOUND], [], {"IMPLEMENTER": "codex"}),
    "out of money": (FIRST, [], [], {"MAX_COST_USD": "0.01"}),
    "reviewer down": (FIRST, [DOWN], [], {}),
    "cancelled in the first turn": ([FIRST[0], Hang()], [], [], {}),
    "cancelled in the second turn": ([*FIRST, FIX[0], Hang()], [FOUND], [], {}),
}
AT_EVERY_STEP = ("passed", "order followed", "review only", "follow-up")  # of their last run
# Sessions make up most of the bytes, so only these can be put back. Of the other moments, the state is kept.
KEPT_WHOLE = {
    ("thread", "passed"): ["settled at verify 1", "settled at adjudicate 1", "settled at summarise 1"],
    ("thread", "by codex"): [""],
    ("thread", "tampered"): [""],
    ("local", "passed"): ["killed at adjudicate 1"],
}

COPYING_AT_EACH_SAVE = """
import itertools, os, shutil, sys
from ccx_loop import cli
from ccx_loop.chat.terminal import FileStore

save, numbers = FileStore.save, itertools.count(100)

def save_and_copy(store):
    save(store)
    number = next(numbers)
    for part in ("project", "home/.claude/projects"):
        if os.path.exists(f"../{part}"):
            shutil.copytree(f"../{part}", f"../saves/{number}/{part}")

FileStore.save = save_and_copy
sys.exit(cli.main())
"""


def kept(place, name, moments, repository):
    whole = {moment: moments[moment] for moment in KEPT_WHOLE.get((place, name), [])}
    tips = [commit for left in whole.values() for commit in left.get("refs", {}).values()]
    tips += [left["state"]["record"]["head"] for left in whole.values()]
    wanted = "".join(f"{commit}\n" for commit in tips).encode()
    pack = subprocess.check_output(["git", "pack-objects", "-q", "--revs", "--stdout"], cwd=repository, input=wanted)
    brief = {moment: {"state": left["state"], "result": left.get("result")} for moment, left in moments.items()}
    return {"objects": base64.b64encode(pack).decode(), "moments": brief | whole}


def cancel_if_it_hangs(process, models, lines):
    if isinstance(lines[-1], Hang):
        wait_until(lambda: len(models.asked("implementer")) == len(lines))
        process.send_signal(signal.SIGTERM)


def step_name(state, earlier):
    """Such as `verify 2`, for the second time that the run got there."""
    step = state["record"]["step"]
    return f"{step} {1 + sum(name.startswith(step) for name in earlier)}"


def is_new(state, earlier):
    """Whether the last run has got a step further than at the last of the earlier moments."""
    record = state["record"]
    if not record or record["run"]["trigger"] in state["handled"]:
        return False
    return not earlier or record["step"] != list(earlier.values())[-1]["state"]["record"]["step"]


def look_at(site):
    hub = site.hub
    refs = dict(line.split() for line in hub.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines())
    with hub.lock:
        live = copy.deepcopy((hub.threads, hub.statuses))
    return {"state": site.state() if "refs/ccx-loop/1" in refs else {"record": None}, "refs": refs, "live": live}


def after_settling(site, job, moment):
    site.hub.threads, site.hub.statuses = copy.deepcopy(moment["live"])
    for ref in look_at(site)["refs"].keys() - moment["refs"].keys():
        site.hub.git("update-ref", "-d", ref)
    for ref, commit in moment["refs"].items():
        site.hub.git("update-ref", ref, commit)
    job.settle()
    return look_at(site)


def on_a_thread(name, models, lines, messages, settings):
    with StandIn(FOLDER / "hub") as hub:
        site = Site(FOLDER, hub, models)
        site.isolated = True
        site.env |= {"VERIFY_CMD": VERIFY, **settings}
        hub.commit(TESTS)
        killed = {}

        def before_a_push(call):
            if call.kind == "push" and is_new((moment := look_at(site))["state"], killed):
                killed[step_name(moment["state"], killed)] = moment

        hub.fault = before_a_push
        job = site.start(hub.label(site.issue))
        cancel_if_it_hangs(job.process, models, lines)
        job.wait()
        for words in messages:
            killed.clear()
            job = site.say(words)
        hub.fault = None
        moments = {"": look_at(site) | {"result": job.result}}
        for step, moment in killed.items() if name in AT_EVERY_STEP else ():
            moments[f"killed at {step}"] = moment
            moments[f"settled at {step}"] = after_settling(site, job, moment)
        for moment in moments.values():
            threads, statuses = moment.pop("live")
            moment["threads"] = [asdict(thread) for thread in threads.values()]
            moment["statuses"] = {commit: [asdict(each) for each in its] for commit, its in statuses.items()}
        return kept("thread", name, moments, hub.bare)


def files_in(folder):
    patterns = ("project/*.*", "project/tests/*", "project/.ccx-loop/*", "home/.claude/projects/*/*.jsonl")
    paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    files = {str(path.relative_to(folder)): path.read_text() for path in sorted(paths)}
    return {"state": json.loads(files.pop("project/.ccx-loop/state.json")), "files": files}


def in_a_terminal(name, models, lines, messages, settings):
    project = Project(FOLDER, models)
    project.env |= {"VERIFY_CMD": VERIFY, **settings}
    project.env = {name: value for name, value in project.env.items() if value is not None}
    project.commit(TESTS)
    process = project.start("-c", COPYING_AT_EACH_SAVE, "run", program=sys.executable)
    cancel_if_it_hangs(process, models, lines)
    ran = project.finish(process)
    for words in messages:
        shutil.rmtree(FOLDER / "saves")
        ran = project.finish(project.start("-c", COPYING_AT_EACH_SAVE, "chat", program=sys.executable), f"{words}\n")
    killed = {}
    for save in sorted(FOLDER.glob("saves/*")) if name in AT_EVERY_STEP else ():
        if is_new((moment := files_in(save))["state"], killed):
            killed[step_name(moment["state"], killed)] = moment
    moments = {"": files_in(FOLDER) | {"result": ran.result}}
    moments |= {f"killed at {step}": moment for step, moment in killed.items()}
    return kept("local", name, moments, project.path)


def record():
    recorded = {"thread": {}, "local": {}}
    for name, (lines, reviews, messages, settings) in STORIES.items():
        for place, play in (("thread", on_a_thread), ("local", in_a_terminal)):
            FOLDER.mkdir()
            with ScriptedModels() as models:
                models.script(implementer=lines, reviewer=reviews)
                recorded[place][name] = story = play(name, models, lines, messages, settings)
                assert not models.unscripted
            print(place, name, story["moments"][""]["result"]["outcome"], *story["moments"], sep=", ", flush=True)
            shutil.rmtree(FOLDER)
    return recorded


if __name__ == "__main__":
    script = Path(__file__).resolve()
    if sys.argv[1:] != ["inside"]:
        os.execvp("unshare", [*namespace.UNSHARE, *namespace.REAPER, sys.executable, script, "inside"])
    namespace.furnish()
    script.with_name("5b7e273.json.xz").write_bytes(lzma.compress(json.dumps(record()).encode()))
