"""`ccx-loop init`: writes a repository's workflow, and says what is left to do."""

import os
import subprocess
from pathlib import Path

from ..errors import Mistake
from .recipes import plan_for
from .rendering import TEMPLATES
from .uses import action_reference

WORKFLOW = Path(".github/workflows/ccx-loop.yml")


def init(repo: Path, action: str | None) -> str:
    path = repo / WORKFLOW
    if os.path.lexists(path):
        raise Mistake(f"{WORKFLOW} already exists.", "Edit it, or remove it and run `ccx-loop init` again.")
    values = {"action": action_reference(action), "plan": plan_for(repo, _unignored_files(repo))}
    workflow = TEMPLATES.get_template("workflow.yml.j2").render(values, variant="basic")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(workflow, encoding="utf-8")
    except OSError as error:
        raise Mistake(f"Could not write {WORKFLOW}: {error.strerror}.", "Make its folder writable.") from None
    return TEMPLATES.get_template("next_steps.txt.j2").render(values, path=WORKFLOW).rstrip()


def _unignored_files(repo: Path) -> set[str]:
    argv = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(argv, cwd=repo, capture_output=True, text=True, errors="replace")
    if listed.returncode:
        raise Mistake(f"git could not list the files ({listed.stderr.strip()}).", "Mend that, then run `init` again.")
    return {name for name in listed.stdout.split("\0") if (repo / name).is_file()}
