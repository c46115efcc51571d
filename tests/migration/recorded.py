"""What 5b7e273 left behind, as `record_5b7e273.py` recorded it. Never edit the recording."""

import base64
import functools
import itertools
import json
import lzma
import subprocess
from pathlib import Path

from ccx_loop.demo.standin.state import Comment, Review, ReviewComment, Status, Thread

VERIFY = "echo > report.txt && sh check.sh && sh tests/test_greeting.sh"
POSTS = {"comments": Comment, "reviews": Review, "review_comments": ReviewComment}


@functools.cache
def recording():
    """By place, then story. A story's moment `""` is where it came to rest."""
    return json.loads(lzma.decompress(Path(__file__).with_name("5b7e273.json.xz").read_bytes()))


def every_moment():
    return [
        (place, story, moment)
        for place, stories in recording().items()
        for story, recorded in stories.items()
        for moment in recorded["moments"]
    ]


def left_by(place, story, moment=""):
    return recording()[place][story]["moments"][moment]


def unpack(place, story, repository):
    pack = base64.b64decode(recording()[place][story]["objects"])
    subprocess.run(["git", "unpack-objects", "-q"], cwd=repository, input=pack, check=True)


def restore_thread(site, story, moment=""):
    hub = site.hub
    left = left_by("thread", story, moment)
    unpack("thread", story, hub.bare)
    for ref, commit in left["refs"].items():
        hub.git("update-ref", ref, commit)
    for thread in left["threads"]:
        posts = {name: [kind(**post) for post in thread[name]] for name, kind in POSTS.items()}
        hub.threads[thread["number"]] = Thread(**thread | posts)
    hub.statuses |= {commit: [Status(**each) for each in its] for commit, its in left["statuses"].items()}
    # Whatever happens next comes later than all of that, whatever this machine's clock says.
    hub._ids = itertools.count(5001)
    while hub.tick() < max(post["created_at"] for thread in left["threads"] for post in [thread, *thread["comments"]]):
        hub._clock += 3600
    site.issue = hub.threads[1]
    site.env["VERIFY_CMD"] = VERIFY


def restore_project(project, story, moment=""):
    left = left_by("local", story, moment)
    unpack("local", story, project.path)
    project.git("reset", "--quiet", "--hard", left["state"]["record"]["base"])
    project.write({f"../{path}": text for path, text in left["files"].items()})
    project.write({".ccx-loop/state.json": json.dumps(left["state"])})
    project.env["VERIFY_CMD"] = VERIFY
