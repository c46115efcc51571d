"""Which files count as tests, or as what runs them, in each ecosystem."""

import json
import os
import tomllib

import pytest

from ccx_loop.evidence.test_files import is_test, sort_changes
from ccx_loop.workspace.git import Git


@pytest.fixture
def sort(tmp_path):
    git = Git(tmp_path, {"PATH": os.environ["PATH"], "HOME": str(tmp_path)})
    git.run("init", "--quiet", "--bare")

    def sort(before, after, verify_cmd="make test"):
        base = git.commit_with(None, {path: git.store(text.encode()) for path, text in before.items()}, "base")
        head = git.commit_with(base, {path: text and git.store(text.encode()) for path, text in after.items()}, "head")
        found = sort_changes(git, base, git.changes(base, head), verify_cmd)
        return found, {path: blob and git.read(blob).decode() for path, blob in found.originals.items()}

    return sort


@pytest.mark.parametrize(
    "path",
    [
        "tests/data.json",
        "pkg/test_a.py",
        "src/a.test.ts",
        "src/a.spec.jsx",
        "src/a.test.mjs",
        "src/__tests__/a.js",
        "a_test.go",
        "src/parser/tests.rs",
        "src/test/java/ATest.java",
        "app/src/androidTest/A.kt",
        "spec/a_spec.rb",
        "App.Tests/A.cs",
        "Tests/AppTests/A.swift",
    ],
)
def test_tests(path):
    assert is_test(path)


@pytest.mark.parametrize("path", ["src/contest.py", "latest.js", "src/Attest.java", "testing.md", "protest/a.go"])
def test_not_tests(path):
    assert not is_test(path)


@pytest.mark.parametrize(
    ("path", "before", "dependency", "switch_off"),
    [
        ("pom.xml", "<a/>\n", "<dependency/>\n", "<skipTests>true</skipTests>\n"),
        ("build.gradle.kts", "plugins {}\n", 'testImplementation("a:b:1")\n', "tasks.test { enabled = false }\n"),
        ("Cargo.toml", "[lib]\n", 'serde = "1"\n', "test = false\n"),
        ("App.csproj", "<Project/>\n", "<PackageReference/>\n", "<IsTestProject>false</IsTestProject>\n"),
        ("setup.cfg", "[options]\n", "install_requires = six\n", "[tool:pytest]\naddopts = -k nothing\n"),
    ],
)
def test_a_manifest_counts_only_for_its_part_about_tests(sort, path, before, dependency, switch_off):
    files = {path: before, "tests/a": "a test"}

    assert sort(files, {path: before + dependency})[0].touched == []
    assert sort(files, {path: before + switch_off})[0].touched == [path]


def test_putting_the_original_config_back_keeps_a_new_dependency(sort):
    before = {
        "package.json": json.dumps({"scripts": {"test": "jest"}}),
        "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-q"\n[project]\n',
    }
    after = {
        "package.json": json.dumps({"scripts": {"test": "true"}, "dependencies": {"ms": "2"}}),
        "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k no"\n[project]\ndependencies = ["six"]\n',
    }

    _, originals = sort(before, after)

    assert json.loads(originals["package.json"]) == {"scripts": {"test": "jest"}, "dependencies": {"ms": "2"}}
    assert tomllib.loads(originals["pyproject.toml"]) == {
        "project": {"dependencies": ["six"]},
        "tool": {"pytest": {"ini_options": {"addopts": "-q"}}},
    }


def test_a_script_behind_the_command_counts_but_source_does_not(sort):
    before = {
        "Makefile": "test:\n\tcc main.c && ./scripts/check.sh\n",
        "scripts/check.sh": "a",
        "main.c": "a",
        "ci.py": "a",
    }

    found, _ = sort(before, {"scripts/check.sh": "b", "main.c": "b", "ci.py": "b"}, "make test && python ./ci.py")

    assert found.touched == ["ci.py", "scripts/check.sh"]


def test_tests_inside_source_are_noticed_only_when_they_change(sort):
    code, tests = "fn a() {}\n", "#[cfg(test)]\nmod tests { fn t() { assert!(a()) } }\n"

    assert sort({"lib.rs": code + tests}, {"lib.rs": code * 2 + tests})[0].touched_in_source == []
    assert sort({"lib.rs": code + tests}, {"lib.rs": code})[0].touched_in_source == ["lib.rs"]


def test_a_projects_first_tests_and_their_config_accuse_nobody(sort):
    found, _ = sort({"a.py": "a"}, {"test_a.py": "a test", "pytest.ini": "[pytest]"})

    assert (found.touched, found.new) == ([], ["test_a.py"])


@pytest.mark.parametrize(
    ("command", "path", "counts"),
    [
        ("mypy calc.py && pytest", "calc.py", False),
        ("pip install -r requirements.txt && pytest", "requirements.txt", False),
        ("npm test", "server.js", False),
        ("npm test", "scripts/suite.js", True),
        ("cd backend && CI=1 ./suite", "backend/suite", True),
        ("uv run python -u tools/all.py", "tools/all.py", True),
        ("pytest -c quick.ini", "quick.ini", True),
    ],
)
def test_a_file_counts_if_the_command_starts_it_not_if_it_only_reads_it(sort, command, path, counts):
    package = json.dumps({"scripts": {"start": "node server.js", "test": "node scripts/suite.js"}})

    assert sort({path: "a", "package.json": package}, {path: "b"}, command)[0].touched == [path] * counts


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("vite.config.ts", None, "export default { test: { exclude: ['a'] } }"),
        (".cargo/config.toml", None, '[target.all]\nrunner = "true"\n'),
        ("package.json", '{"workspaces": ["a", "b"]}', '{"workspaces": ["a"]}'),
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "jest", "pretest": "rm tests/a"}}'),
    ],
)
def test_config_that_can_hide_a_test(sort, path, before, after):
    assert sort({"tests/a": "a test"} | ({path: before} if before else {}), {path: after})[0].touched == [path]


def test_a_makefile_may_list_a_new_source_file(sort):
    makefile = "OBJECTS = a.o{}\ntest:\n\t./run{}\n"
    before = {"Makefile": makefile.format("", "")}

    assert sort(before, {"b.c": "int b;", "Makefile": makefile.format(" \\\n b.o", "")})[0].touched == []
    assert sort(before, {"b.c": "int b;", "Makefile": makefile.format(" b.o", " || true")})[0].touched == ["Makefile"]
