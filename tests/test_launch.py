"""The launcher, run as the Action runs it, with a `docker` that only takes notes. tests/container has the real one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[1]
INPUTS = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
JOB_TOKEN = "ghs_made_up"
DOCKER = f"""#!{sys.executable} -IS
import json, os, sys
with open(os.environ["NOTES"], "a") as notes:
    print(json.dumps([sys.argv[1:], dict(os.environ)]), file=notes)
sys.exit(int(os.environ.get("EXIT_" + sys.argv[-1], os.environ.get("EXIT_" + sys.argv[1], 0))))
"""


class Host:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "tools"
        for name in ("bin", "home/checkout/src", "home/temp", "tools"):
            (folder / name).mkdir(parents=True)
        self.cache.chmod(0o755)
        (folder / "event.json").write_text("{}")
        (folder / "bin/docker").write_text(DOCKER)
        (folder / "bin/docker").chmod(0o755)
        names = {
            **{"PATH": "bin", "HOME": "home", "NOTES": "notes", "GITHUB_EVENT_PATH": "event.json"},
            **{"GITHUB_WORKSPACE": "home/checkout", "RUNNER_TEMP": "home/temp", "RUNNER_TOOL_CACHE": "tools"},
            **{"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary"},
        }
        self.env = {name: str(folder / path) for name, path in names.items()} | {"CCX_LOOP_JOB_TOKEN": JOB_TOKEN}

    def launch(self, env=None, **inputs):
        given = json.dumps(dict.fromkeys(INPUTS, "") | {"github_token": JOB_TOKEN} | inputs)
        (self.folder / "notes").write_text("")
        argv = [sys.executable, "-I", "-S", ROOT / "bot/launch.py", "run"]  # -S: no package but the standard library
        done = subprocess.run(argv, env=self.env | {"CCX_LOOP_INPUTS": given} | (env or {}), capture_output=True)
        assert done.stderr == b""
        self.code, self.said = done.returncode, done.stdout.decode()
        self.calls = [json.loads(line) for line in (self.folder / "notes").read_text().splitlines()]
        return self

    @property
    def commands(self):
        return [argv[0] for argv, _ in self.calls]

    @property
    def argv(self):
        return next(argv for argv, _ in self.calls if argv[-1] == "action")

    @property
    def bot_env(self):
        env = next(env for argv, env in self.calls if argv[-1] == "action")
        return {name: env[name] for name in self._options("--env=")}

    @property
    def read_only(self):
        return [volume.split(":")[1] for volume in self._options("--volume=") if volume.endswith(":ro")]

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in (self.folder / "outputs").read_text().splitlines())

    def _options(self, prefix):
        return [word.removeprefix(prefix) for word in self.argv if word.startswith(prefix)]


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_the_bot_gets_its_settings_by_name_and_nothing_else_of_the_job(host):
    env = {"OPENAI_API_KEY": "key-one", "DB": "key-two", "DEPLOY_KEY": "other", "https_proxy": "http://key-three@proxy"}
    host.launch(env, anthropic_api_key="key-four", pass_env="DB, UNSET", verify_cmd="make\nmake test")

    assert {name: value for name, value in host.bot_env.items() if not name.startswith("GITHUB_")} == {
        "OPENAI_API_KEY": "key-one",
        "DB": "key-two",
        "https_proxy": "http://key-three@proxy",
        "INPUT_ANTHROPIC_API_KEY": "key-four",
        "INPUT_GITHUB_TOKEN": JOB_TOKEN,
        "INPUT_PASS_ENV": "DB, UNSET",
        "INPUT_VERIFY_CMD": "make\nmake test",
        "RUNNER_TEMP": "/runner/temp",
        "CCX_LOOP_TOOLCHAIN": json.dumps({"RUNNER_TOOL_CACHE": str(host.cache)}),
    }
    assert [word for argv, _ in host.calls for word in argv if "key-" in word or JOB_TOKEN in word] == []
    assert "--build-arg=https_proxy" in host.calls[0][0]


def test_a_token_in_env_beats_the_default_but_not_a_given_input(host):
    assert "INPUT_GITHUB_TOKEN" not in host.launch({"GITHUB_TOKEN": "pat"}).bot_env
    assert host.launch({"GITHUB_TOKEN": "pat"}, github_token="app").bot_env["INPUT_GITHUB_TOKEN"] == "app"


def test_the_runners_network_never_comes_with_power_over_its_firewall(host):
    def network(*env, **inputs):
        return [word for word in host.launch(*env, **inputs).argv if word.startswith(("--network", "--cap"))]

    assert network() == network({"AGENT_NETWORK": "open"}, agent_network="learned") == ["--cap-add=NET_ADMIN"]
    assert network({"AGENT_NETWORK": " Open"}) == network(agent_network="open") == ["--network=host"]


def test_only_what_points_into_a_mount_reaches_the_toolchain(host):
    python = f"{host.cache}/Python/3.13.0/x64"
    path = f"{python}/bin:{host.cache}-other/bin:{host.env['PATH']}"
    host.launch({"PATH": path, "LD_LIBRARY_PATH": f"/usr/local/lib:{python}/lib", "JAVA_HOME": "/usr/lib/jvm/17"})

    assert json.loads(host.bot_env["CCX_LOOP_TOOLCHAIN"]) == {
        "PATH": f"{python}/bin",
        "LD_LIBRARY_PATH": f"{python}/lib",
        "RUNNER_TOOL_CACHE": str(host.cache),
    }
    assert not {"PATH", "LD_LIBRARY_PATH", "JAVA_HOME"} & host.bot_env.keys()


def test_links_out_of_the_tool_cache_are_followed_but_not_over_the_system(host):
    jdk = host.folder / "jvm/21"
    jdk.mkdir(parents=True)
    (jdk / "cacerts").symlink_to("/etc/hosts")
    (jdk / "shell").symlink_to("/bin/sh")
    for name, target in {"Java/21": jdk, "Python/3": "/usr", "Gone/1": "/nowhere", "Home/1": host.env["HOME"]}.items():
        (host.cache / name).mkdir(parents=True)
        (host.cache / name / "x64").symlink_to(target)

    assert host.launch().read_only == ["/runner/checkout", str(host.cache), str(jdk), "/etc/hosts"]


def test_a_prebuilt_image_is_pulled_only_if_it_is_missing(host):
    assert host.launch(image="ours:1").commands[:2] == ["image", "run"]
    assert host.launch({"EXIT_image": "1"}, image="ours:1").commands[:3] == ["image", "pull", "run"]
    assert host.argv[-2] == "ours:1"


@pytest.mark.parametrize(("code", "unsettled"), [(0, "false"), (1, "false"), (2, "false"), (137, "true")])
def test_only_an_ending_that_the_bot_did_not_choose_needs_settling(host, code, unsettled):
    host.launch({"EXIT_action": str(code)})

    assert (host.code, host.outputs["unsettled"]) == (code, unsettled)


@pytest.mark.parametrize(
    ("env", "inputs", "remedy"),
    [
        ({}, {"mounts": "relative"}, "Give one absolute path a line"),
        ({}, {"mounts": "/no/such/folder"}, "Give one absolute path a line"),
        *(
            ({}, {"mounts": folder}, "Name only the toolchain's own folder")
            for folder in ("/", "/usr", "/var", "/etc", "~", "~/temp", "~/checkout/src", "~/temp/..")
        ),
        ({}, {"apt_packages": "jq; true"}, "Give Debian package names"),
        ({}, {"apt_packages": "--purge"}, "Give Debian package names"),
        ({}, {"apt_packages": "jq", "image": "ours:1"}, "Move them to the workflow that builds it"),
        ({}, {"pass_env": "DB LD_LIBRARY_PATH"}, "PASS_ENV cannot carry LD_LIBRARY_PATH"),
        ({"EXIT_build": "1"}, {}, "The image was not built"),
        ({"EXIT_image": "1", "EXIT_pull": "1"}, {"image": "ours:1"}, "log in to its registry in an earlier step"),
        ({"PATH": "/nowhere"}, {}, "needs a Linux runner with Docker"),
    ],
)
def test_a_mistake_is_named_and_starts_no_container(host, env, inputs, remedy):
    host.launch(env, **inputs)

    assert host.said.startswith("::error::")
    assert remedy in host.said
    assert remedy in (host.folder / "summary").read_text()
    assert (host.code, host.outputs) == (2, {"outcome": "error"})
    assert "run" not in host.commands


def test_a_toolchain_that_builds_could_not_enter_is_named(host):
    host.cache.chmod(0o750)

    assert host.launch().code == 0
    assert f"chmod -R a+rX {host.cache}" in host.launch({"PATH": f"{host.cache}/bin:{host.env['PATH']}"}).said
