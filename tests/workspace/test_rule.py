"""What words ask for, and the rule itself."""

import pytest

from ccx_loop.workspace.change.kinds import Words
from ccx_loop.workspace.change.rule import Claim, rule_on_tracked, rule_on_untracked


@pytest.mark.parametrize(
    ("words", "path", "hidden", "asked"),
    [
        ("Commit `Cargo.lock`.", "api/Cargo.lock", True, True),
        ("Add the lockfile", "pnpm-lock.yaml", False, True),
        ("Update the snapshots", "ui/__snapshots__/a.snap", True, True),
        ("Use a SNAPSHOT version", "target/app-1-SNAPSHOT.jar", True, False),
        ("A fixture with its own node_modules", "tests/app/node_modules/", True, True),
        ("Added the fixture node_modules/a/index.js.", "node_modules/a/index.js", True, True),
        ("It throws at node_modules/a/index.js:3", "node_modules/a/index.js", True, False),
        ("Delete node_modules and try again", "node_modules/", True, False),
        ("See tests/fixtures/__pycache__/", "tests/fixtures/__pycache__/", True, False),
        ("Check in schema.json, please", "api/schema.json", False, True),
        ("See old-schema.json and schema.json.tmpl", "schema.json", False, False),
        ("Commit dist/ too", "dist/", False, True),
        ("dist/cli.js crashes", "dist/", False, False),
        ("./build/app crashes", "build/app", True, False),
        ("The app crashes", "app", False, False),
        ("It wrote junit.xml and test.log", "junit.xml", False, False),
        ("It wrote junit.xml and test.log", "test.log", False, False),
        ("Parse junit.xml", "tests/fixtures/junit.xml", False, True),
    ],
)
def test_what_words_ask_for(words, path, hidden, asked):
    assert Words(words).ask_for(path, hidden=hidden, by_name=True) == asked


def claim(signs):
    return Claim(**dict.fromkeys(signs.split(), True))


def said(ruling):
    return ruling if isinstance(ruling, str) else f"{'doubt' if ruling.doubtful else 'note'} {ruling.why}"


@pytest.mark.parametrize(
    ("path", "kind", "signs", "ruling"),
    [
        ("new.py", "unknown", "touched", "deliver"),
        ("new.py", "unknown", "", "pass_over"),
        ("junit.xml", "unknown", "touched", "note built"),
        ("out.json", "built", "", "pass_over"),
        ("out.json", "built", "touched", "note built"),
        ("out.json", "built", "named", "doubt built"),
        ("out.json", "built", "staged", "doubt built"),
        ("out.json", "built", "staged named", "deliver"),
        ("out.json", "built", "touched written", "deliver"),
        ("uv.lock", "built", "staged", "deliver"),
        ("a.o", "cache", "touched staged", "pass_over"),
        ("node_modules/a.js", "cache", "touched staged", "doubt cache"),
        ("node_modules/a.js", "cache", "touched written", "deliver"),
        ("tmp/a.py", "ignored", "touched", "note ignored"),
        ("tmp/a.py", "ignored", "touched written", "doubt ignored"),
        (".env", "was_ignored", "", "note ignored"),
        ("data/a.csv", "was_ignored", "touched", "deliver"),
    ],
)
def test_untracked_files(path, kind, signs, ruling):
    assert said(rule_on_untracked(path, claim(signs), kind, beside_tracked=False)) == ruling


@pytest.mark.parametrize(
    ("signs", "as_setup_leaves_it", "ruling"),
    [
        ("touched", False, "deliver"),
        ("", False, "pass_over"),
        ("named", False, "doubt built"),
        ("touched", True, "note built"),
        ("touched named", True, "deliver"),
        ("touched written", True, "deliver"),
    ],
)
def test_tracked_files(signs, as_setup_leaves_it, ruling):
    assert said(rule_on_tracked("stamp.txt", claim(signs), as_setup_leaves_it=as_setup_leaves_it)) == ruling
