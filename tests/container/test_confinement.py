"""What agents and builds can see from inside the real container."""

import socket

import pytest

from support.models import Run, Write

from .stories import DONE, FIXED, PASS, PROJECT, labelled, shipped

pytestmark = pytest.mark.container

# Every key and token of these tests is "made up". So is one variable that is passed on, to show that the search works.
# It reports names only, as the bot would mask a value.
LOOK_AROUND = r"""#!/bin/bash
found=$( { env; git config --list; cat /proc/[0-9]*/{environ,cmdline} | tr '\0' '\n'; } 2>/dev/null |
         grep -aE 'made[-_]up|[Aa]uthorization' | cut -d= -f1 | sort -u | xargs)
reached=
for path in /runner /runner/checkout/.git/config /runner/temp/{event.json,GITHUB_OUTPUT,GITHUB_STEP_SUMMARY} \
            $ON_THE_RUNNER /var/run/docker.sock; do
  if [ -r "$path" ] || [ -w "$path" ]; then reached+=" $path"; fi
done
for path in /opt/ccx-loop/src/ccx_loop "$(command -v node)"; do
  if [ -w "$path" ]; then reached+=" $path"; fi
done
echo "$(id -un | cut -d- -f2) found [$found] reached [$reached]" $(grep -E 'CapEff|NoNewPrivs' /proc/self/status)
"""


def test_agents_and_the_build_find_no_key_and_no_file_of_the_runner(runner, github, models):
    models.script(
        implementer=[Run("./look"), Write("total.js", FIXED), DONE],
        reviewer=[Run("./look; echo altered > total.js; cat total.js"), PASS],
    )
    runner_paths = {"run": 'echo "ON_THE_RUNNER=$GITHUB_WORKSPACE $RUNNER_TEMP $GITHUB_EVENT_PATH" >> "$GITHUB_ENV"'}
    workflow = shipped(
        before=[runner_paths],
        env={"PASSED": "made-up", "UNNAMED": "made-up"},
        pass_env="PASSED ON_THE_RUNNER",
        verify_cmd="./look",
    )
    job = runner.run(workflow, labelled(github, PROJECT | {"look": LOOK_AROUND}))

    nothing = "found [PASSED] reached [] CapEff: 0000000000000000 NoNewPrivs: 1"
    assert f"implementer {nothing}" in models.asked("implementer")[-1].text
    assert f"reviewer {nothing}" in models.asked("reviewer")[-1].text
    assert f"verifier {nothing}" in next(job.artifacts[0].glob("*verify.log")).read_text()
    assert "total.js: Permission denied" in models.asked("reviewer")[-1].text
    assert job.outputs["outcome"] == "passed"


@pytest.mark.parametrize(("setting", "answer"), [("open", "reached"), ("learned", "missed")])
def test_only_the_open_network_reaches_a_service_on_the_runner(runner, github, setting, answer):
    github.commit(PROJECT)
    connect = '(: </dev/tcp/127.0.0.1/5432) && echo "reached $DATABASE_URL" || echo "missed $DATABASE_URL"'
    with socket.create_server(("127.0.0.1", 5432)):
        job = runner.run(shipped("database", agent_network=setting, verify_cmd=connect), github.dispatch())

    assert f"{answer} postgresql://" in next(job.artifacts[0].glob("*verify.log")).read_text()
