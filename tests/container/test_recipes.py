"""The workflow that `ccx-loop init` writes runs unedited, from label to `passed`."""

import os
import sys

import pytest

from ccx_loop.onboard.init import WORKFLOW, init
from support.models import Run, Write

from .engine import output
from .registry import BUN, URL
from .samples import ACTION, inside, repository
from .stories import DONE, HOST, PASS, labelled

pytestmark = pytest.mark.container

PYTHON_FILES = {
    "shop.py": "import inflection\n\ndef label(word):\n    return inflection.pluralize(word)\n",
    "test_shop.py": "from shop import label\n\ndef test_label():\n    assert label('mouse') == 'mice'\n",
}
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["inflection"]\n'
POETRY = f"""
[tool.poetry]
package-mode = false
dependencies = {{python = "^3.11", inflection = "*"}}
group.dev.dependencies = {{pytest = "*"}}
source = [{{name = "own", url = "{URL}/simple"}}]
"""
JS_FILES = {".npmrc": f"registry={URL}\naudit=false\n", "price.js": "exports.isPrice = require('is-number');\n"}
JS_TEST = "require('assert')(require('./price').isPrice('3'))"
DEPENDENCIES = '"dependencies": {"is-number": "7.0.0"}'


@pytest.fixture
def carry_out(runner, github, models, downloads, tmp_path):
    """Makes the project and its lock files, runs `init` in it, and labels an issue. Gives the files changed."""

    def story(files, lock_script, change):
        project = repository(tmp_path / "project", files)
        env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "HOME": str(tmp_path), "NPM_CONFIG_REGISTRY": URL}
        output("bash", "-ec", lock_script, cwd=project, env=env)
        init(project, ACTION)
        downloads.clear()
        models.script(implementer=[*change, DONE], reviewer=[PASS])
        names = output("git", "ls-files", "--others", cwd=project).split()
        committed = {name: (project / name).read_text() for name in names}
        job = runner.run(committed[str(WORKFLOW)], labelled(github, committed))

        (pull,) = github.pulls
        assert job.outputs["outcome"] == "passed"
        assert not pull.draft
        assert any("inflection-0.5.1" in path for path in downloads)
        return github.git("diff", "--name-only", "main", pull.head).split()

    return story


def install(package):
    """For the project's author, who makes its lock file."""
    options = f"--isolated --no-compile --index-url {URL}/simple --trusted-host {HOST}"
    return f"{sys.executable} -m pip install {options} --target ~/tools {package}; export PYTHONPATH=~/tools"


def test_uv_with_a_new_test(carry_out, models):
    settings = f'[dependency-groups]\ndev = ["pytest"]\n[[tool.uv.index]]\nurl = "{URL}/simple"\ndefault = true\n'
    files = PYTHON_FILES | {"pyproject.toml": PYPROJECT + settings}
    change = [
        Run(r"printf '\ndef title(word):\n    return inflection.titleize(word)\n' >> shop.py"),
        Write("test_title.py", "from shop import title\n\ndef test_title():\n    assert title('a_b') == 'A B'\n"),
        Run("uv run pytest"),
    ]
    lock = f"{install('uv')}; ~/tools/bin/uv lock --python {sys.executable}"

    assert carry_out(files, lock, change) == ["shop.py", "test_title.py"]
    assert "2 passed" in models.asked("implementer")[-1].text


def test_pip_with_npm_in_a_subfolder(carry_out, downloads, models):
    back_end = PYTHON_FILES | {"pyproject.toml": PYPROJECT + '[tool.setuptools]\npy-modules = ["shop"]\n'}
    front_end = JS_FILES | {
        "package.json": f'{{"scripts": {{"test": "node --test"}}, {DEPENDENCIES}}}',
        "price.test.js": JS_TEST,
    }
    lock = "cd web; npm install --package-lock-only"
    change = [Run("echo 'exports.free = 0;' >> web/price.js && pytest && cd web && npm test")]

    assert carry_out(back_end | inside("web", front_end), lock, change) == ["web/price.js"]
    assert "/is-number-7.0.0.tgz" in downloads
    assert "1 passed" in models.asked("implementer")[-1].text
    assert "pass 1" in models.asked("implementer")[-1].text


def test_poetry_and_bun_in_subfolders(carry_out, downloads, models):
    back_end = PYTHON_FILES | {"pyproject.toml": POETRY}
    front_end = JS_FILES | {
        "package.json": f'{{"packageManager": "bun@{BUN}", {DEPENDENCIES}}}',
        "price.test.js": f"import {{test}} from 'bun:test';\ntest('a price', () => {JS_TEST});\n",
    }
    lock = f"""
        {install("poetry")}
        {sys.executable} -m venv --without-pip ~/venv
        VIRTUAL_ENV=~/venv {sys.executable} -m poetry --directory api lock
        npm install --global --prefix ~ bun@{BUN}
        cd web; bun install --lockfile-only
    """
    change = [Run("echo 'FREE = 0' >> api/shop.py && cd api && poetry run pytest && cd ../web && bun test")]

    assert carry_out(inside("api", back_end) | inside("web", front_end), lock, change) == ["api/shop.py"]
    assert "/is-number-7.0.0.tgz" in downloads
    assert "1 passed" in models.asked("implementer")[-1].text
    assert " 1 pass\n" in models.asked("implementer")[-1].text
