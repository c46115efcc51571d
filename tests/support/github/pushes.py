"""Pushes that GitHub refuses, in its own words. A rule gets the site and a `Push`, and gives a `Rejection` or None."""

import subprocess
import tempfile
from dataclasses import dataclass

from ccx_loop.demo.standin.repository import git_env
from ccx_loop.demo.standin.site import ACTIONS_BOT
from ccx_loop.demo.standin.state import Response


@dataclass(frozen=True)
class Rejection:
    reason: str  # each ref's status
    explanation: str = ""  # what git prints after `remote:`


class Push:
    """Its objects are kept apart until it is accepted."""

    def __init__(self, site, call, quarantine):
        self.login = call.login
        self.updates = {ref: commit for ref, commit in call.body.items() if commit.strip("0")}
        self.branches = {ref: commit for ref, commit in self.updates.items() if ref.startswith("refs/heads/")}
        self._bare = site.bare
        self._env = git_env() | {
            "GIT_OBJECT_DIRECTORY": quarantine,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(site.bare / "objects"),
        }
        self._pack = b"".join(call.pushed.partition(b"0000PACK")[1:])[4:]

    def git(self, *args, stdin=b""):
        if pack := self._pack:
            self._pack = b""
            self.git("unpack-objects", "-q", stdin=pack)
        done = subprocess.run(["git", *args], cwd=self._bare, env=self._env, input=stdin, capture_output=True)
        return done.stdout.decode(errors="replace").strip()


def workflow_rule(site, push):
    """The job's token may not bring a workflow file that is on no branch as it is, the default one included."""
    for ref, commit in push.branches.items() if push.login == ACTIONS_BOT else ():
        listed = push.git("ls-tree", "-r", commit, ".github/workflows/").splitlines()
        known = {
            line
            for tip in (ref, site.default_branch)
            for line in push.git("ls-tree", "-r", tip, ".github/workflows/").splitlines()
        }
        for path in (line.split("\t")[1] for line in listed if line not in known):
            return Rejection(
                f"refusing to allow a GitHub App to create or update workflow `{path}` without `workflows` permission"
            )
    return None


def ruleset(explanation):
    def rule(site, push):
        heading = "error: GH013: Repository rule violations found"
        return push.branches and Rejection(
            "push declined due to repository rule violations", f"{heading}\n{explanation}"
        )

    return rule


def push_protection(secret):
    def rule(site, push):
        if any(push.git("log", "-p", commit, "--not", "--all", f"-S{secret}") for commit in push.updates.values()):
            words = "error: GH013: Repository rule violations found\n- Push cannot contain secrets"
            return Rejection("push declined due to repository rule violations", words)
        return None

    return rule


def refusal(site, call):
    with tempfile.TemporaryDirectory() as quarantine:
        push = Push(site, call, quarantine)
        rejection = next(filter(None, (rule(site, push) for rule in site.push_rules)), None)
    if not rejection:
        return None
    statuses = (_packet(f"ng {ref} {rejection.reason}\n".encode()) for ref in call.body)
    report = _packet(b"unpack ok\n") + b"".join(statuses) + b"0000"
    said = _packet(b"\2" + f"{rejection.explanation}\n".encode()) if rejection.explanation else b""
    kind = {"Content-Type": "application/x-git-receive-pack-result"}
    return Response(200, said + _packet(b"\1" + report) + b"0000", kind)


def _packet(content):
    return b"%04x%s" % (len(content) + 4, content)
