"""The files that mark each kind of project, and what `init` should make of them."""

import json
from dataclasses import dataclass

ACTION = "example/ccx-loop@v1"


@dataclass
class Sample:
    files: dict
    toolchain: list  # what the steps before ours mention
    setup: str
    verify: str


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def package(**fields):
    return {"package.json": json.dumps({"scripts": {"test": "jest"}} | fields)}


PROJECT = '[project]\nname = "shop"\n'
TEST_SETS = '[project.optional-dependencies]\ndocs = []\ntests = []\n[dependency-groups]\ntest = ["pytest"]\n'

# A name is the recipe's, and after a comma what is special about the sample.
SAMPLES = {
    "npm": Sample(package() | {"package-lock.json": ""}, ["setup-node", "node-version: 24"], "npm ci", "npm run test"),
    "npm, built and unlocked": Sample(
        package(scripts={"test": "jest", "build": "tsc"}) | {".nvmrc": "22", "pyproject.toml": "[tool.codespell]"},
        ["node-version-file: .nvmrc"],
        "npm install --no-package-lock",
        "npm run build\nnpm run test",
    ),
    "npm, without tests": Sample(
        package(scripts={"test": 'echo "Error: no test specified" && exit 1'}) | {"package-lock.json": ""},
        ["setup-node"],
        "npm ci",
        "",
    ),
    "pnpm": Sample(
        package(packageManager="pnpm@9.15.0+sha512.abc") | {"pnpm-lock.yaml": ""},
        ["setup-node", "npm install --global pnpm@9.15.0\n"],
        "pnpm install --frozen-lockfile",
        "pnpm run test",
    ),
    "pnpm, old lock": Sample(
        package() | {"pnpm-lock.yaml": "lockfileVersion: '6.0'"},
        ["pnpm@8\n"],
        "pnpm install --frozen-lockfile",
        "pnpm run test",
    ),
    "Yarn": Sample(package() | {"yarn.lock": ""}, ["yarn@1\n"], "yarn install --frozen-lockfile", "yarn run test"),
    "Yarn 2+": Sample(
        package(packageManager="yarn@4.9.1") | {"yarn.lock": ""},
        ["@yarnpkg/cli-dist@4.9.1\n"],
        "yarn install --immutable",
        "yarn run test",
    ),
    "uv": Sample(
        {"pyproject.toml": PROJECT + TEST_SETS, "uv.lock": 'name = "pytest"', ".python-version": "3.12"},
        ["python-version-file: .python-version", "pip install uv"],
        "uv sync --locked --extra tests --group test",
        "uv run pytest",
    ),
    "uv, without pytest": Sample(
        {"pyproject.toml": PROJECT + 'requires-python = ">=3.10,<3.13"', "uv.lock": ""},
        ["python-version-file: pyproject.toml"],
        "uv sync --locked",
        "uv run python -m unittest",
    ),
    "pip": Sample(
        {"pyproject.toml": PROJECT + 'requires-python = ">=3.10"\n' + TEST_SETS},
        ["python-version: '3.13'"],
        "python -m pip install pytest -e '.[tests]' --group test",
        "python -m pytest",
    ),
    "pip, requirements": Sample(
        {"requirements.txt": "", "requirements-dev.txt": "", "setup.py": ""},
        ["setup-python"],
        "python -m pip install -r requirements.txt -r requirements-dev.txt\npython -m pip install pytest -e .",
        "python -m pytest",
    ),
    "Go": Sample({"go.mod": ""} | package(), ["go-version-file: go.mod"], "go mod download", "go test ./..."),
    "Cargo": Sample({"Cargo.toml": "", "Cargo.lock": ""}, ["--print sysroot"], "cargo fetch --locked", "cargo test"),
    "Maven": Sample({"pom.xml": ""}, ["setup-java", "command -v mvn"], "", "mvn -B verify"),
    "Maven, wrapper": Sample({"pom.xml": "", "mvnw": ""}, ["java-version: 21"], "", "./mvnw -B verify"),
    "Gradle": Sample({"build.gradle": ""}, ["command -v gradle"], "", "gradle --no-daemon check"),
    "Gradle, wrapper": Sample(
        {"settings.gradle.kts": "", "gradlew": "", ".java-version": "17"},
        ["java-version-file: .java-version"],
        "",
        "./gradlew --no-daemon check",
    ),
    "plain, make": Sample({"Makefile": "all:\ntest: all\n"}, [], "", "make test"),
    "plain": Sample({"README": ""}, [], "", ""),
}
