"""The workflow that `ccx-loop init` writes runs unedited, from label to `passed`."""

import os
import sys

import pytest

from ccx_loop.onboard.init import WORKFLOW, init
from support.models import Run, Write

from .engine import output
from .registry import URL, serving, stock_npm, stock_python
from .samples import ACTION, write
from .stories import DONE, HOST, PASS, labelled

pytestmark = pytest.mark.container

PYTHON_FILES = {
    "shop.py": "import inflection\n\ndef label(word):\n    return inflection.pluralize(word)\n",
    "test_shop.py": "from shop import label\n\ndef test_label():\n    assert label('mouse') == 'mice'\n",
}
PYTHON_CHANGE = [
    Run(r"printf '\ndef title(word):\n    return inflection.titleize(word)\n' >> shop.py"),
    Write("test_title.py", "from shop import title\n\ndef test_title():\n    assert title('a_b') == 'A B'\n"),
]
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["inflection"]\n'


@pytest.fixture(scope="session")
def packages(scratch, tool_cache):
    folder = scratch / "packages"
    folder.mkdir()
    stock_npm(folder, "is-number@7.0.0")
    stock_python(folder, "inflection==0.5.1", "pytest", "colorama>=0.4", "setuptools", "wheel", "uv")
    (tool_cache / "Python/0/x64/pip.conf").write_text(f"[global]\nindex-url = {URL}/simple\ntrusted-host = {HOST}\n")
    return folder


@pytest.fixture
def downloads(packages, network):
    with serving(packages) as asked:
        yield asked


@pytest.fixture
def carry_out(runner, github, models, downloads, tmp_path):
    """Makes the project and its lock file, runs `init` in it, and labels an issue. Gives the files changed."""

    def story(files, change, lock=()):
        project = write(tmp_path / "project", files)
        if lock:
            output(*lock, cwd=project, env={"PATH": os.environ["PATH"], "HOME": str(tmp_path)})
        init(project, ACTION)
        downloads.clear()
        models.script(implementer=[*change, DONE], reviewer=[PASS])
        committed = {path.name: path.read_text() for path in project.iterdir() if path.is_file()}
        job = runner.run((project / WORKFLOW).read_text(), labelled(github, committed))

        (pull,) = github.pulls
        assert job.outputs["outcome"] == "passed"
        assert not pull.draft
        return github.git("diff", "--name-only", "main", pull.head).split()

    return story


def test_npm(carry_out, downloads, models):
    files = {
        ".npmrc": f"registry={URL}\naudit=false\n",
        "package.json": '{"scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}',
        "price.js": "exports.isPrice = require('is-number');\n",
        "price.test.js": "require('assert')(require('./price').isPrice('3'));\n",
    }
    change = [Run("echo 'exports.free = 0;' >> price.js && npm test")]

    assert carry_out(files, change, lock=["npm", "install", "--package-lock-only"]) == ["price.js"]
    assert "/is-number-7.0.0.tgz" in downloads
    assert "pass 1" in models.asked("implementer")[-1].text


def test_uv(carry_out, downloads, models, packages, tmp_path):
    (wheel,) = packages.glob("simple/uv/*.whl")
    output(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "uv", wheel)
    settings = f'[dependency-groups]\ndev = ["pytest"]\n[[tool.uv.index]]\nurl = "{URL}/simple"\ndefault = true\n'
    files = PYTHON_FILES | {"pyproject.toml": PYPROJECT + settings}
    lock = [tmp_path / "uv/bin/uv", "lock", "--python", sys.executable]

    assert carry_out(files, [*PYTHON_CHANGE, Run("uv run pytest")], lock) == ["shop.py", "test_title.py"]
    assert any("inflection-0.5.1" in path for path in downloads)
    assert "2 passed" in models.asked("implementer")[-1].text


def test_pip(carry_out, downloads, models):
    files = PYTHON_FILES | {"pyproject.toml": PYPROJECT + '[tool.setuptools]\npy-modules = ["shop"]\n'}

    assert carry_out(files, [*PYTHON_CHANGE, Run("pytest")]) == ["shop.py", "test_title.py"]
    assert any("inflection-0.5.1" in path for path in downloads)
    assert "2 passed" in models.asked("implementer")[-1].text
