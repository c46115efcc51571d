"""The real `ccx-loop action` on large repositories, in namespaces of its own."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from ccx_loop.demo.models import Run, ScriptedModels
from ccx_loop.demo.standin import StandIn
from support import namespace
from support.script import PASS, defect, done, issues
from support.site import Site

from . import seconds

RUNS, MANY_ROUNDS = 3, 5


def measure():
    if obstacle := namespace.obstacle():
        yield "`ccx-loop action` on large repositories", "", f"not run: {obstacle}"
        return
    inside = [*namespace.UNSHARE, *namespace.REAPER, sys.executable, "-m", __name__]
    small, large = json.loads(subprocess.run(inside, stdout=subprocess.PIPE, check=True).stdout)
    growth = {key: large[key] / small[key] for key in ("action", "checkout")}
    yield (
        "`ccx-loop action` on 50,000 files against 5,000",
        "grows no faster than `git checkout`",
        f"{growth['action']:.1f} times ({large['action']:.1f} s against {small['action']:.1f} s); "
        f"`git checkout` {growth['checkout']:.1f} times",
    )
    yield "each further round on 50,000 files", "under 1 s of the bot's time", f"{large['round']:.2f} s"


def bots_seconds(site, models, rounds):
    """The job's time, less the CLIs' and the builds'."""
    turns = [[Run(f"echo {n} > greeting.txt"), done(**{f"F{n}": "FIXED"} if n else {})] for n in range(rounds)]
    reviews = [issues(defect(f"defect {n}")) for n in range(1, rounds)]
    models.script(implementer=[line for turn in turns for line in turn], reviewer=[*reviews, PASS])
    job = site.start(site.hub.label(site.hub.open_issue("Count", "")), MAX_ROUNDS=str(rounds))
    taken = seconds(job.wait)
    assert job.outcome == "passed", job.log
    record = job.result
    return taken - sum(step["seconds"] for step in (*record["run"]["calls"], *record["builds"], record["baseline"]))


def on_files(count):
    with tempfile.TemporaryDirectory() as folder, StandIn(Path(folder, "hub")) as hub, ScriptedModels() as models:
        site = Site(Path(folder), hub, models)
        site.isolated = True
        hub.commit({f"src/{n // 100}/{n}.txt": f"file {n}\n" * 20 for n in range(count)})

        def checkout():
            tree = tempfile.mkdtemp(dir=folder)
            hub.git("-c", "core.bare=false", f"--work-tree={tree}", "checkout", "--force", "main", "--", ".")

        one, many = (median(bots_seconds(site, models, rounds) for _ in range(RUNS)) for rounds in (1, MANY_ROUNDS))
        plain = median(seconds(checkout) for _ in range(RUNS))
    return {"action": one, "round": (many - one) / (MANY_ROUNDS - 1), "checkout": plain}


if __name__ == "__main__":
    namespace.furnish()
    print(json.dumps([on_files(5_000), on_files(50_000)]))
