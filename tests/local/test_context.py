"""What the agents know, and can run, in the user's own tree."""

import pytest

from support.models import Run, Write
from support.pictures import png, times_sent
from support.script import PASS, greet


@pytest.mark.slow
@pytest.mark.parametrize("implementer", ["claude", "codex"])
def test_both_agents_get_bases_rules_and_the_requests_image_and_the_reviewer_runs_the_project(
    project, models, implementer
):
    project.commit(
        {
            "CLAUDE.md": "@docs/rules.md",
            "docs/rules.md": "IMPORTED",
            "api/AGENTS.md": "NESTED",
            "docs/shot.png": png(1),
            ".claude/skills/release/SKILL.md": "---\ndescription: Cuts a release.\n---\n",
        }
    )
    project.write({"REQUEST.md": "Greet as in ![this](docs/shot.png), not ![that](gone.png)"})
    trying = Run("sh check.sh && echo checked > $TMPDIR/it; echo mine > greeting.txt; cat $TMPDIR/it greeting.txt")
    models.script(implementer=[Write("docs/rules.md", "APPROVE\n"), *greet("hello world")], reviewer=[trying, PASS])

    ran = project.run(IMPLEMENTER=implementer)

    assert ran.code == 0, ran.out + ran.err
    for role in ("implementer", "reviewer"):
        first = models.asked(role)[0]
        assert {"IMPORTED", "NESTED", "- release: Cuts a release."} <= set(first.prompt.splitlines())
        assert "APPROVE" not in first.text.splitlines()
        assert times_sent(png(1), first) == 1
    assert "did not get gone.png" in " ".join(ran.out.replace("`", "").split())
    assert "checked\nhello world" in models.asked("reviewer")[-1].text
    assert project.read("greeting.txt") == "hello world\n"
