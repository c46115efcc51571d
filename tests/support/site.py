"""People on the stand-in GitHub, and the jobs that their events start. Each job is a new process with a new home."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from ccx_loop.demo.story import bare_environment
from support.local import CCX_LOOP
from support.script import FILES, REQUEST, VERIFY


class Job:
    def __init__(self, argv, env):
        self.argv, self.env = argv, env
        self._log = Path(env["TMPDIR"]).parent / "job.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                argv, env=env, cwd=env["GITHUB_WORKSPACE"], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def wait(self, seconds=180):
        self.code = self.process.wait(seconds)
        assert not re.search(r'File ".*/(bot|ccx_loop)/', self.log), self.log
        assert not list(Path(self.env["RUNNER_TEMP"]).glob("ccx-loop/*/crash.log")), self.file("crash.log")
        return self

    def kill(self):
        """SIGKILL for the bot and the CLI that it is running, as when its container is removed."""
        self.process.send_signal(signal.SIGSTOP)
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        children = [int(pid) for task in tasks for pid in task.read_text().split()]
        self.process.kill()
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)

    def settle(self):
        """What the Action's `always()` step does."""
        subprocess.run([*self.argv, "--settle"], env=self.env, check=True)

    def file(self, name):
        return (self.folder / name).read_text(errors="replace")

    @property
    def folder(self):
        (only,) = Path(self.env["RUNNER_TEMP"]).glob("ccx-loop/run-*")
        return only

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in Path(self.env["GITHUB_OUTPUT"]).read_text().splitlines())

    @property
    def outcome(self):
        return self.outputs["outcome"]

    @property
    def job_summary(self):
        return Path(self.env["GITHUB_STEP_SUMMARY"]).read_text()

    @property
    def result(self):
        return json.loads(self.file("result.json"))


class Site:
    """Jobs run unconfined, which needs no root. With `isolated = True` they are the real `ccx-loop action`."""

    def __init__(self, folder, hub, models):
        self.folder, self.hub, self.isolated = folder, hub, False
        self.env = models.env | {"VERIFY_CMD": VERIFY, "SUMMARY_MODEL": "none"}
        self._jobs = []
        hub.commit(FILES)
        self.issue = hub.open_issue(REQUEST, "It greets nobody.")

    def start(self, event, *, depth=1, argv=None, **env):
        """A variable set to None is left out."""
        runner = self.hub.job_env(event, self.folder, depth=depth)
        env = bare_environment(self.folder / f"runner-{len(self._jobs)}") | runner | self.env | env
        argv = argv or ([CCX_LOOP, "action"] if self.isolated else [sys.executable, "-Pm", "ccx_loop.demo.action"])
        self._jobs.append(Job(argv, {name: value for name, value in env.items() if value is not None}))
        return self._jobs[-1]

    def run(self, event, **env):
        return self.start(event, **env).wait()

    def label(self, thread=None, **env):
        return self.run(self.hub.label(thread or self.issue), **env)

    def say(self, words, *, by="maintainer", **env):
        """On the pull request if there is one, else on the issue."""
        return self.run(self.hub.comment(self.thread, words, by=by), **env)

    def end_jobs(self):
        for job in self._jobs:
            job.process.terminate()
            job.process.wait()

    @property
    def pull(self):
        (only,) = [pull for pull in self.hub.pulls if pull.state == "open"]
        return only

    @property
    def thread(self):
        return self.pull if self.hub.pulls else self.issue

    def posts(self, kind, thread=None):
        """The bot's comments of one kind (summary, answer, reply, status, ...), without their markers."""
        comments = [
            comment for each in ([thread] if thread else self.hub.threads.values()) for comment in each.comments
        ]
        mine = sorted((c for c in comments if c.body.startswith(f"<!-- ccx-loop {kind}")), key=lambda c: c.id)
        return [comment.body.partition("\n")[2] for comment in mine]

    @property
    def summary(self):
        return self.posts("summary")[-1]

    @property
    def reply(self):
        return self.posts("reply")[-1]

    @property
    def status(self):
        """The commit status of the pull request's head."""
        return self.hub.statuses[self.hub.git("rev-parse", f"refs/heads/{self.pull.head}")][-1].state

    def file(self, path, branch=None):
        return self.hub.git("show", f"refs/heads/{branch or self.pull.head}:{path}")

    def changed(self):
        return self.hub.git("diff", "--name-only", f"{self.pull.base}...refs/heads/{self.pull.head}").split("\n")

    def state(self, number=None):
        return json.loads(self.hub.git("show", f"refs/ccx-loop/{number or self.issue.number}:state.json"))
