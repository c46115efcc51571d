"""The image, and the runner's toolchains inside it."""

import pytest

from . import engine
from .stories import PROJECT, shipped

pytestmark = pytest.mark.container


@pytest.fixture(scope="session")
def image_with_tree(action):
    return engine.build(action, apt_packages="tree")


def built(job):
    assert job.succeeded
    return next(job.artifacts[0].glob("*verify.log")).read_text()


def test_builds_use_node_python_go_and_java_from_the_tool_cache(runner, github, tool_cache):
    sources = {
        "go.mod": "module hello\ngo 1.21\n",
        "main.go": 'package main\nimport "runtime"\nfunc main() { println("Go in", runtime.GOROOT()) }\n',
        "Hello.java": """class Hello { public static void main(String[] arguments) throws Exception {
            var trust = javax.net.ssl.TrustManagerFactory.getInstance("PKIX");
            trust.init((java.security.KeyStore) null);
            int issuers = ((javax.net.ssl.X509TrustManager) trust.getTrustManagers()[0]).getAcceptedIssuers().length;
            System.out.println("Java in " + System.getenv("JAVA_HOME") + (issuers > 0 ? " with certificates" : ""));
        } }""",
    }
    github.commit(PROJECT | sources)
    set_up = [{"uses": f"actions/setup-{name}"} for name in ("python@v7", "go@v7", "java@v6")]
    verify = """
        node -p '"Node in " + process.execPath'
        python -c 'import sqlite3, ssl, sys; print("Python in", sys.prefix)'
        go run main.go
        java Hello.java
    """
    said = built(runner.run(shipped(before=set_up, verify_cmd=verify), github.dispatch()))

    assert f"Node in {tool_cache}/node/" in said
    assert f"Python in {tool_cache}/Python/" in said
    assert f"Go in {tool_cache}/go/" in said
    assert f"Java in {tool_cache}/Java_Temurin-Hotspot_jdk/0/x64 with certificates" in said


def test_mounts_and_apt_packages_cover_other_tools(image_with_tree, runner, github):
    github.commit(PROJECT)
    install = """
        mkdir -p ~/kit/bin
        printf '#!/bin/sh\\necho "the kit ran from $KIT_HOME"' > ~/kit/bin/kit
        chmod +x ~/kit/bin/kit
        echo ~/kit/bin >> "$GITHUB_PATH"
        echo KIT_HOME=~/kit >> "$GITHUB_ENV"
    """
    workflow = shipped(before=[{"run": install}], mounts="~/kit", apt_packages="tree", verify_cmd="kit\ntree")
    job = runner.run(workflow, github.dispatch())

    assert f"the kit ran from {job.home}/kit" in built(job)
    assert "── total.js" in built(job)


def test_a_prebuilt_image_is_used_as_it_is(image_with_tree, runner, github):
    github.commit(PROJECT)
    job = runner.run(shipped(image=image_with_tree, verify_cmd="tree"), github.dispatch())

    assert "── total.js" in built(job)


def test_a_source_edit_rebuilds_one_small_layer(action):
    (size,) = engine.source_edit().layer_bytes

    assert size < 5_000_000


def test_the_bot_starts_from_bytecode(action):
    run = ["run", "--rm", "--network=none", "--entrypoint=sh", engine.build(action), "-c"]
    imports = engine.podman(*run, "/opt/ccx-loop/bin/python -Iv -c 'import ccx_loop.github.shift' 2>&1")

    loaded = [line for line in imports.splitlines() if line.startswith("# code object from")]
    assert any("ccx_loop" in line for line in loaded)
    assert [line for line in loaded if ".pyc" not in line] == []
