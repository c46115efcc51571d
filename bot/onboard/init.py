"""`ccx-loop init`: writes a repository's workflow, and says what is left to do."""

import os
from pathlib import Path

from ..errors import Mistake
from .project import Project
from .uses import action_reference
from .workflow import TEMPLATES, recipe_for, workflow

WORKFLOW = Path(".github/workflows/ccx-loop.yml")


def init(repo: Path, action: str | None) -> str:
    path = repo / WORKFLOW
    if os.path.lexists(path):
        raise Mistake(f"{WORKFLOW} already exists.", "Edit it, or remove it and run `ccx-loop init` again.")
    reference, recipe = action_reference(action), recipe_for(Project(repo))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(workflow(recipe, reference), encoding="utf-8")
    except OSError as error:
        raise Mistake(f"Could not write {WORKFLOW}: {error.strerror}.", "Make its folder writable.") from None
    return TEMPLATES.get_template("next_steps.txt.j2").render(path=WORKFLOW, recipe=recipe, action=reference).rstrip()
