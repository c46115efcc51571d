"""A run that loses its process, its reader or its disk."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.local import CCX_LOOP, Project
from support.models import Hang, Write
from support.namespace import sandboxed
from support.script import PASS, done, one_round, wait_until

pytestmark = pytest.mark.slow


def test_when_the_bot_is_killed_its_agent_ends_too_and_the_run_can_go_on(project, models):
    models.script(implementer=[Write("greeting.txt", "hello world\n"), Hang()])
    process = project.start()
    wait_until(lambda: len(models.seen) == 2)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert any(b"claude" in command_line(child) for child in children)

    process.kill()
    project.finish(process)

    wait_until(lambda: not any(map(command_line, children)), seconds=10)
    models.script(implementer=[done()], reviewer=[PASS])
    ran = project.run("run", "--continue")
    assert (ran.code, ran.files) == (0, ["greeting.txt"])


def command_line(pid):
    try:
        return Path("/proc", pid, "cmdline").read_bytes()
    except OSError:
        return b""


def test_a_reader_that_leaves_changes_nothing(project, models):
    one_round(models)
    script = f"set -o pipefail; {CCX_LOOP} run | head -1 && {CCX_LOOP} run 2>&1 | true"

    ran = project.run("-c", script, program="bash")

    assert (ran.code, ran.err) == (2, ""), "the second run is refused, with nobody to tell"
    assert (ran.out, ran.result["outcome"]) == ("Claude is paid for by ANTHROPIC_API_KEY.\n", "passed")


@sandboxed
def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(tmp_path, models):
    project = Project(tmp_path, models)
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    project.path = Path(shutil.move(project.path, disk))

    def fill(_=None):
        subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k"], capture_output=True)
        return PASS

    def assert_named(ran):
        assert ran.code == 1
        assert "Free some space" in ran.out + ran.err
        (disk / "filler").unlink()

    fill()
    assert_named(project.run())

    models.script(implementer=[Write("greeting.txt", "hello world\n"), done()], reviewer=[fill, PASS])
    assert_named(project.run())

    ran = project.run("run", "--continue")
    assert (ran.code, ran.files) == (0, ["greeting.txt"])
