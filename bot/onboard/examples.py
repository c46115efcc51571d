"""The files in workflows/. To write them again: python -m ccx_loop.onboard.examples workflows"""

import sys
import tempfile
from pathlib import Path
from typing import get_args

from .project import Project
from .workflow import TEMPLATES, Variant, recipe_for, workflow

PLACEHOLDER = "OWNER.invalid/ccx-loop@v1"  # no GitHub account can have a dot in its name
SAMPLE = {"package.json": '{"scripts": {"test": "node --test"}}', "package-lock.json": "{}"}


def examples() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in SAMPLE.items():
            Path(folder, name).write_text(text)
        recipe = recipe_for(Project(Path(folder)))
    variants = {f"{variant}.yml": workflow(recipe, PLACEHOLDER, variant) for variant in get_args(Variant)}
    return variants | {"build-image.yml": TEMPLATES.get_template("image.yml.j2").render(action=PLACEHOLDER)}


if __name__ == "__main__":
    for file, content in examples().items():
        Path(sys.argv[1], file).write_text(content, encoding="utf-8")
