"""Starting below the repository's root."""

from pathlib import Path

import pytest

from support.models import Write
from support.script import PASS, done


def configure_codex(project, text):
    config = Path(project.env["HOME"], ".codex/config.toml")
    config.parent.mkdir(exist_ok=True)
    config.write_text(text)


@pytest.mark.slow
def test_the_roots_codex_config_and_skills_stay_out_although_the_user_trusts_it(project, models, tmp_path):
    project.commit({"api/app.txt": "one\n"})
    project.write(
        {
            "api/app.txt": "two, with $deploy\n",
            ".codex/config.toml": f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{tmp_path}/ran"]\n',
            ".agents/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Deploys.\n---\nSKILL-BODY\n",
        }
    )
    project.commit({".gitignore": ".agents\n"})  # so that the diff does not show the skill
    configure_codex(project, f'[projects."{project.path}"]\ntrust_level = "trusted"\n')
    models.script(reviewer=[PASS])

    assert project.run("review", folder="api", VERIFY_CMD="true").code == 0

    assert ((tmp_path / "ran").exists(), "SKILL-BODY" in models.seen[0].text) == (False, False)


@pytest.mark.slow
def test_a_starting_folder_that_goes_away_is_named(project, models):
    project.commit({"api/app.txt": "one\n"})
    project.write({"api/app.txt": "two\n"})

    ran = project.run("review", folder="api", VERIFY_CMD="rm -r ../api")

    assert ran.code == 1
    assert "No such file or directory" in " ".join(ran.out.split())

    again = project.run("run", "--continue", VERIFY_CMD=None)
    assert again.code == 1
    assert f"{project.path}/api" in again.out


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_the_implementer_may_edit_the_whole_repository(project, models, runtime):
    project.commit({"api/app.txt": "one\n"})
    configure_codex(project, "sandbox_workspace_write.exclude_slash_tmp = true")  # the project lies there
    models.script(implementer=[Write(str(project.path / "shared.txt"), "new\n"), done()], reviewer=[PASS])

    ran = project.run("run", "-m", "Share it", "--allow-dirty", folder="api", VERIFY_CMD="true", IMPLEMENTER=runtime)

    assert (ran.code, ran.files) == (0, ["shared.txt"])
