"""Finds a repository's projects, and chooses those that the workflow builds: one for each language."""

import functools
import re
import shlex
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path, PurePosixPath

from jinja2 import Template

from ..errors import Mistake
from .project import Project
from .rendering import TEMPLATES

MAX_DEPTH = 2  # as in apps/web
NOT_PROJECTS = re.compile(
    r"\..*|docs?|examples?|samples?|templates?|tests?|testdata|fixtures|vendor|third_party|node_modules", re.IGNORECASE
)
PLAIN_FOLDER = re.compile(r"(\w[\w./ -]*)?")  # needs no quoting in YAML, and holds none of GitHub's expressions
# With one of these, a project is no mere member of the workspace around it.
LOCK_FILES = (
    *("uv.lock", "poetry.lock", "requirements.txt", "go.mod", "Cargo.lock"),
    *("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"),
)


@dataclass(frozen=True)
class Recipe:
    """An entry of recipes.toml, filled in for one project."""

    project: Project
    name: str
    language: str
    steps: str = ""
    mounts: str = ""
    setup: str = ""
    verify: str = ""
    untested: str = ""

    @property
    def title(self) -> str:
        return f"{self.name} in {self.project.folder}/" if self.project.folder else self.name

    def in_folder(self, script: str) -> list[str]:
        folder = shlex.quote(self.project.folder)
        return [f"(cd {folder} && {line})" if self.project.folder else line for line in script.splitlines()]


@dataclass(frozen=True)
class Plan:
    recipes: list[Recipe]
    left_out: dict[str, str]  # why, by title

    @property
    def steps(self) -> str:
        return "\n".join(recipe.steps for recipe in self.recipes if recipe.steps)

    @property
    def mounts(self) -> str:
        return "\n".join(recipe.mounts for recipe in self.recipes if recipe.mounts)

    @property
    def setup(self) -> str:
        return "\n".join(line for recipe in self.recipes for line in recipe.in_folder(recipe.setup))

    @property
    def verify(self) -> str:
        return "\n".join(line for recipe in self.recipes for line in recipe.in_folder(recipe.verify))

    @property
    def needs_checkout(self) -> bool:
        """The bot fetches the repository itself. Only a step that reads a toolchain's version needs it before."""
        return "-version-file:" in self.steps or "rust-toolchain" in self.steps


def plan_for(root: Path, files: Collection[str]) -> Plan:
    found: list[Recipe] = []
    left_out: dict[str, str] = {}
    for project in _projects(root, files):
        try:
            found += _recipes(project)
        except Mistake as unreadable:
            if not project.folder:
                raise
            left_out[f"{project.folder}/"] = unreadable.cause.removesuffix(".")  # it may be a template of a project
    chosen: dict[str, Recipe] = {}
    for recipe in sorted(_without_members(found), key=lambda recipe: bool(recipe.untested)):
        if not (recipe.steps or recipe.verify):
            left_out[recipe.title] = "there is no recipe for it"
        elif not PLAIN_FOLDER.fullmatch(recipe.project.folder):
            left_out[recipe.title] = "its folder's name would need quoting"
        elif recipe.untested and chosen:
            left_out[recipe.title] = recipe.untested
        elif recipe.language in chosen:
            left_out[recipe.title] = f"the workflow sets {recipe.language} up for {chosen[recipe.language].title}"
        else:
            chosen[recipe.language] = recipe
    return Plan(list(chosen.values()), left_out)


def _projects(root: Path, files: Collection[str]) -> Iterator[Project]:
    """The outermost come first."""
    folders = {PurePosixPath(path).parent.parts for path in files} | {()}
    for parts in sorted(folders, key=lambda parts: (len(parts), parts)):
        if len(parts) <= MAX_DEPTH and not any(map(NOT_PROJECTS.fullmatch, parts)):
            yield Project(root, files, "/".join(parts))


def _recipes(project: Project) -> list[Recipe]:
    """For each language, the first that fits."""
    found: dict[str, Recipe] = {}
    for name, entry in _entries().items():
        language = entry["language"]
        if language not in found and _template(f"[[ 'yes' if {entry['when']} ]]").render(project=project, found=found):
            fields = {key: text for key, text in entry.items() if key != "when"}
            filled = {key: _template(text).render(project=project).strip() for key, text in fields.items()}
            found[language] = Recipe(project, name, **filled)
    return list(found.values())


def _without_members(recipes: list[Recipe]) -> list[Recipe]:
    """A workspace's commands build its members."""
    places = {(recipe.language, PurePosixPath(recipe.project.folder)) for recipe in recipes}

    def is_member(recipe: Recipe) -> bool:
        around = PurePosixPath(recipe.project.folder).parents
        return any((recipe.language, folder) in places for folder in around) and not recipe.project.has(*LOCK_FILES)

    return [recipe for recipe in recipes if not is_member(recipe)]


@functools.cache
def _entries() -> dict[str, dict[str, str]]:
    return tomllib.loads(package_files(__package__).joinpath("recipes.toml").read_text("utf-8"))


@functools.cache
def _template(text: str) -> Template:
    return TEMPLATES.from_string(text)
