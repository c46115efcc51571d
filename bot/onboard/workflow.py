"""Renders the one workflow template, for `init` and for the examples in workflows/."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from .project import Project

Variant = Literal["basic", "one-vendor", "app-token", "database", "prebuilt-image"]

# Braces are left to GitHub's own expressions.
TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    variable_start_string="[[",
    variable_end_string="]]",
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class Recipe:
    name: str
    steps: str
    verify: str
    setup: str = ""
    mounts: str = ""


def recipe_for(project: Project) -> Recipe:
    recipes = tomllib.loads(files(__package__).joinpath("recipes.toml").read_text("utf-8"))
    name = next(name for name in recipes if TEMPLATES.compile_expression(recipes[name].pop("when"))(project=project))
    parts = {key: TEMPLATES.from_string(text).render(project=project).strip() for key, text in recipes[name].items()}
    return Recipe(name, **parts)


def workflow(recipe: Recipe, action: str, variant: Variant = "basic") -> str:
    return TEMPLATES.get_template("workflow.yml.j2").render(recipe=recipe, action=action, variant=variant)
