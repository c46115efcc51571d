"""The first commands that a person tries."""

from importlib.metadata import version

import pytest

from ccx_loop.chat.checklist import no_test_could_load
from ccx_loop.core.builds import Build
from ccx_loop.core.results import TestResults
from support.script import PASS, greet, one_round


@pytest.mark.slow
def test_check_and_run_use_the_commands_that_init_wrote(project, models):
    project.commit({"Makefile": "test:\n\tsh check.sh\n", "docs/index.md": ""})
    del project.env["VERIFY_CMD"]
    assert project.run("--version").out == f"ccx-loop {version('ccx-loop')}\n"
    assert project.run("init", "--action", "example/ccx-loop@v1").code == 0

    checked = project.run("check")

    assert checked.code == 0
    assert "VERIFY_CMD is 'make test', from .github/workflows/ccx-loop.yml." in checked.out
    assert "**Build:** passed" in checked.out

    one_round(models)
    ran = project.run("run", "../REQUEST.md", folder="docs")
    assert (ran.code, ran.files, ran.result["checks"]["verify"]) == (0, ["greeting.txt"], "pass")


@pytest.mark.slow
def test_a_baseline_in_which_no_test_could_load_is_not_ready(project):
    project.commit({"test_calc.py": "import not_installed\n"})

    checked = project.run("check", VERIFY_CMD="python -m pytest", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")

    assert checked.code == 1
    assert "Not ready" in checked.out
    assert "no test could load" in checked.out
    assert "not_installed" in checked.out


@pytest.mark.parametrize(
    ("tests", "failed_to_load", "expected"),
    [
        (TestResults.of({"test_a.py": "unloaded", "test_b.py::test_b": "skipped"}), True, True),
        (None, True, True),
        (TestResults.of({"test_a.py": "unloaded", "test_b.py::test_b": "passed"}), True, False),
        (TestResults.of({"test_a.py::test_a": "failed"}), False, False),
        (TestResults(passed=3, failed=1), True, False),
        (None, False, False),
    ],
)
def test_which_red_baselines_loaded_no_test(tests, failed_to_load, expected):
    build = Build(commit="", stage="verify", exit_code=1, seconds=1, output="", log="", tests=tests)
    build.failed_to_load = failed_to_load

    assert no_test_could_load(build) == expected


@pytest.mark.slow
def test_allow_dirty_takes_the_tree_as_it_stands_for_base(project, models):
    project.write({"greeting.txt": "my own words\n", "mine.txt": "mine\n"})
    project.git("add", "mine.txt")
    models.script(implementer=greet("my own words, world"), reviewer=[PASS])

    ran = project.run("run", "--allow-dirty")

    assert (ran.code, ran.files) == (0, ["greeting.txt"])
    assert "-my own words\n+my own words, world" in ran.patch
    assert project.git("status", "--short") == " M greeting.txt\nA  mine.txt\n?? REQUEST.md"

    project.git("stash")
    assert project.run("run", "--continue").code == 2, "undoing the person's work is no change of the bot's"
    project.git("stash", "pop")
    models.script(implementer=greet("my words"), reviewer=[PASS])
    assert "-my own words\n+my words" in project.run("chat", typed="shorter\n").patch
