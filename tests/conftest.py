import os

import pytest
from hypothesis import settings

from support import openapi
from support.github import GitHub
from support.local import Project
from support.models import ScriptedModels
from support.simulation import Simulation
from support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CCX_LOOP_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"CI skips nothing, but this did: {report.longrepr}"
    return report


@pytest.fixture
def models():
    with ScriptedModels() as scripted:
        yield scripted
    assert [seen.role for seen in scripted.unscripted] == [], "an agent was asked more than the story expects"


@pytest.fixture
def project(tmp_path, models):
    """A user's repository, with a request in it."""
    return Project(tmp_path, models)


@pytest.fixture
def site(tmp_path, models):
    """A repository on the stand-in GitHub. Every REST call of every story is held to GitHub's own description."""
    with GitHub(tmp_path / "hub") as hub:
        site = Site(tmp_path, hub, models)
        yield site
        site.end_jobs()
    assert openapi.problems(hub.calls) == []


@pytest.fixture
def bot(tmp_path):
    """The core and the loop, in this process."""
    return Simulation(tmp_path)
