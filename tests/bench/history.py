"""What a long history adds to a job. The real `ccx-loop action`, in namespaces."""

import json
import subprocess
from statistics import median

from support import namespace
from support.models import Write
from support.script import PASS

from . import RUNS
from .versions import RELEASE, both_versions, in_namespaces, new_site, own_seconds

COMMITS = 50_000
FILES = 1_000


def measure():
    name = f"what {COMMITS:,} commits add to a job"
    if obstacle := namespace.obstacle():
        yield name, "", f"not run: {obstacle}"
        return
    short, long = in_namespaces(__name__)
    ours, theirs = (after - before for before, after in zip(short, long, strict=True))
    yield name, "", f"{ours:.1f} s, to {long[0]:.1f} s; {RELEASE}: {theirs:.1f} s, to {long[1]:.1f} s"


def add_history(hub, count):
    """Each commit rewrites one of the same files, so only the history differs. It is packed as a host would."""

    def commit(number):
        text = f"version {number}\n" * 20
        parent = "" if number else "from refs/heads/main^0\n"
        return (
            f"commit refs/heads/main\ncommitter A <a@example.com> {1_600_000_000 + number} +0000\n"
            f"data 5\nEdit\n{parent}"
            f"M 644 inline src/{number % FILES // 30}/{number % FILES}.txt\ndata {len(text)}\n{text}\n"
        )

    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=hub.bare, input="".join(map(commit, range(count))).encode(), check=True
    )
    hub.git("repack", "-adfbq")


def on_commits(versions, count):
    with new_site() as (site, models):
        site.isolated = True
        add_history(site.hub, count)

        def one_round(version):
            models.script(implementer=[Write("greeting.txt", "hello world\n"), version.done()], reviewer=[PASS])
            return own_seconds(site.start(site.hub.label(site.hub.open_issue("Greet", "")), **version.env))

        return [median(one_round(version) for _ in range(RUNS)) for version in versions]


if __name__ == "__main__":
    namespace.furnish()
    with both_versions() as both:
        print(json.dumps([on_commits(both, FILES), on_commits(both, FILES + COMMITS)]))
