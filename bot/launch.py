"""The host side of the Action: starts the container, relays signals to it, and clears up after it.

The runner's own Python runs this file alone, so it uses only the standard library, as of Python 3.9.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

ACTION = Path(__file__).resolve().parent.parent
CHECKOUT, SHARED = "/runner/checkout", "/runner/temp"  # in the image, only root may enter /runner
OWN_INPUTS = ("image", "apt_packages", "mounts")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
SIGNALS = (signal.SIGINT, signal.SIGTERM)
CLEAN_ENDINGS = (0, 1, 2)
# No mount may cover these: the image needs its own, and the runner's hold the Docker socket.
SYSTEM = "/bin /dev /etc /lib /opt/ccx-loop /proc /run /runner /sys /tmp /usr/bin /usr/lib /usr/local/bin /var/run"


class Refusal(Exception):
    """One line: the cause, then the remedy."""


class Inputs:
    def __init__(self) -> None:
        given = json.loads(os.environ["CCX_LOOP_INPUTS"])
        self.values: dict[str, str] = {name.lower(): str(value).strip() for name, value in given.items()}
        if os.environ.get("GITHUB_TOKEN") and self.values["github_token"] == os.environ["CCX_LOOP_JOB_TOKEN"]:
            self.values["github_token"] = ""  # only the default, which must not beat `env:`
        self.settings = {name.upper(): value for name, value in self.values.items() if name not in OWN_INPUTS}

    def setting(self, name: str) -> str:
        return self.settings[name] or os.environ.get(name, "").strip()

    @property
    def image(self) -> str:
        recipe = f"{ACTION} {self.values['apt_packages']}"
        return self.values["image"] or f"ccx-loop:{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def overlap(folder: Path) -> Path | None:
    """What mounting `folder` would hide from the bot or show to agents."""
    checkout, real = Path(os.environ["GITHUB_WORKSPACE"]).resolve(), folder.resolve()
    if real.is_relative_to(checkout):
        return checkout
    guarded = [checkout, Path(os.environ["RUNNER_TEMP"]).resolve(), Path.home().resolve(), *map(Path, SYSTEM.split())]
    return next((path for path in guarded if path.is_relative_to(folder) or path.is_relative_to(real)), None)


def listed_mounts(text: str) -> list[Path]:
    folders = [Path(os.path.normpath(Path(line.strip()).expanduser())) for line in text.splitlines() if line.strip()]
    for folder in folders:
        if not folder.is_absolute() or not folder.is_dir():
            raise Refusal(f"`mounts` names {folder}, which is no folder of the runner. Give one absolute path a line.")
        if hidden := overlap(folder):
            raise Refusal(f"`mounts` names {folder}, which overlaps {hidden}. Name only the toolchain's own folder.")
    return folders


def link_targets(paths: Iterable[Path]) -> list[Path]:
    links = [path for path in paths if path.is_symlink()]
    return sorted({Path(os.path.normpath(link.parent / link.readlink())) for link in links})


def tool_cache_mounts() -> list[Path]:
    """The tool cache and what it links to: preinstalled JDKs lie outside it, and their certificates under /etc."""
    cache = Path(os.environ.get("RUNNER_TOOL_CACHE") or os.devnull)
    if not cache.is_dir() or overlap(cache):
        return []
    targets = link_targets(path for depth in ("*", "*/*", "*/*/*") for path in cache.glob(depth))
    outside = [path for path in targets if path.is_dir() and not path.is_relative_to(cache) and not overlap(path)]
    further = link_targets(path for folder in outside for path in folder.rglob("*"))
    return [cache, *outside, *(path for path in further if path.is_relative_to("/etc") and os.access(path, os.R_OK))]


def toolchain(mounts: list[Path]) -> dict[str, str]:
    """The variables that point into the mounts, each cut down to the entries that do."""
    found: dict[str, list[str]] = {}
    for name, value in os.environ.items():
        for entry in value.split(":"):
            mount = next((mount for mount in mounts if Path(entry).is_relative_to(mount)), None)
            if mount and name == "PATH" and not mount.stat().st_mode & stat.S_IXOTH:
                raise Refusal(f"Only its owner may enter {mount}, so builds cannot. First run: chmod -R a+rX {mount}")
            if mount and name != "_":  # the shell's note of the program that it started
                found.setdefault(name, []).append(entry)
    return {name: ":".join(entries) for name, entries in found.items()}


def bot_environment(inputs: Inputs, mounts: list[Path]) -> dict[str, str]:
    passed = words(inputs.setting("PASS_ENV"))
    if harmful := [name for name in passed if name in ("PATH", "HOME") or name.startswith("LD_")]:
        raise Refusal(f"PASS_ENV cannot carry {harmful[0]}. Remove it: what points into `mounts` is passed on already.")
    names = {*inputs.settings, *passed, *PROXIES}
    return {
        **{name: value for name, value in os.environ.items() if name in names or name.startswith("GITHUB_")},
        **{f"INPUT_{name}": value for name, value in inputs.settings.items() if value},
        "CCX_LOOP_TOOLCHAIN": json.dumps(toolchain(mounts)),
        "GITHUB_WORKSPACE": CHECKOUT,
        "GITHUB_EVENT_PATH": f"{SHARED}/event.json",
        "GITHUB_OUTPUT": f"{SHARED}/GITHUB_OUTPUT",
        "GITHUB_STEP_SUMMARY": f"{SHARED}/GITHUB_STEP_SUMMARY",
        "RUNNER_TEMP": SHARED,
    }


def docker(*arguments: str, env: dict[str, str] | None = None) -> int:
    """Runs the client, and relays the runner's signals to it. It relays them to the container."""
    with subprocess.Popen(["docker", *arguments], env=env, stdin=subprocess.DEVNULL) as client:
        before = {number: signal.signal(number, lambda received, _: client.send_signal(received)) for number in SIGNALS}
        code = client.wait()
        for number, handler in before.items():
            signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def quietly(*arguments: str) -> bool:
    return subprocess.run(["docker", *arguments], capture_output=True, stdin=subprocess.DEVNULL).returncode == 0


def provide_image(inputs: Inputs) -> None:
    packages = words(inputs.values["apt_packages"])
    if wrong := [name for name in packages if not re.fullmatch(r"[a-z0-9][\w+.:=~-]+", name)]:
        raise Refusal(f"`apt_packages` holds {wrong[0]!r}. Give Debian package names, separated by commas or spaces.")
    if not inputs.values["image"]:
        arguments = [f"APT_PACKAGES={' '.join(packages)}", *(name for name in PROXIES if name in os.environ)]
        if docker("build", "--quiet", "--tag", inputs.image, *(f"--build-arg={a}" for a in arguments), str(ACTION)):
            raise Refusal("The image was not built; Docker's words are above. Check `apt_packages`, or run again.")
    elif packages:
        raise Refusal("`apt_packages` cannot change a prebuilt `image`. Move them to the workflow that builds it.")
    elif not quietly("image", "inspect", "--", inputs.image) and docker("pull", "--quiet", "--", inputs.image):
        raise Refusal(f"Could not pull {inputs.image}. Check the name, and log in to its registry in an earlier step.")


def append(file_variable: str, text: str) -> None:
    with Path(os.environ[file_variable]).open("a", encoding="utf-8") as file:
        file.write(text)


class Container:
    """Works out how to start the bot, so that a mistake shows before the image is built."""

    def __init__(self, inputs: Inputs) -> None:
        mounts = list(dict.fromkeys(tool_cache_mounts() + listed_mounts(inputs.values["mounts"])))
        self.image, self.env = inputs.image, bot_environment(inputs, mounts)
        # On the runner's own network, NET_ADMIN would be power over the runner's firewall.
        is_open = inputs.setting("AGENT_NETWORK").lower() == "open"
        self.options = [
            "--network=host" if is_open else "--cap-add=NET_ADMIN",
            "--security-opt=no-new-privileges",
            f"--volume={os.environ['GITHUB_WORKSPACE']}:{CHECKOUT}:ro",
            *(f"--volume={mount}:{mount}:ro" for mount in mounts),
            *(f"--env={name}" for name in self.env),  # by name, as anyone on the runner can read a command line
        ]

    def run(self, folder: Path, *command: str) -> int:
        shared, env = f"--volume={folder}:{SHARED}", {**os.environ, **self.env}
        code = docker("run", f"--name={folder.name}", shared, *self.options, self.image, *command, env=env)
        quietly("rm", "--force", folder.name)  # a container outlives a client that was killed
        # Root wrote these files. In a container of its own, this also works after the first was killed.
        give_back = ["--entrypoint=chown", self.image, "-hR", f"--reference={SHARED}", SHARED]
        if not quietly("run", "--rm", "--network=none", shared, *give_back):
            raise Refusal(f"Docker could not give {folder} back to the runner's user. Check Docker; remove it as root.")
        pass_on_results(folder)
        return code


def pass_on_results(folder: Path) -> None:
    outputs, summary = folder / "GITHUB_OUTPUT", folder / "GITHUB_STEP_SUMMARY"
    append(outputs.name, outputs.read_text("utf-8").replace(f"{SHARED}/", f"{folder}/"))
    append(summary.name, summary.read_text("utf-8", "replace"))
    for file in (outputs, summary):
        file.write_bytes(b"")


def run(inputs: Inputs) -> int:
    container = Container(inputs)
    provide_image(inputs)
    folder = Path(tempfile.mkdtemp(prefix="ccx-loop-", dir=os.environ["RUNNER_TEMP"]))
    shutil.copyfile(os.environ["GITHUB_EVENT_PATH"], folder / "event.json")
    (folder / "GITHUB_OUTPUT").touch()
    (folder / "GITHUB_STEP_SUMMARY").touch()
    append("GITHUB_OUTPUT", f"folder={folder}\nartifact={folder.name}\nunsettled=true\n")
    code = container.run(folder, "action")
    if code in CLEAN_ENDINGS:
        append("GITHUB_OUTPUT", "unsettled=false\n")
    else:
        print(f"::error::The container ended with exit {code}: it was killed, ran out of memory or did not start.")
    return code


def settle(inputs: Inputs) -> int:
    folder = Path(os.environ["CCX_LOOP_FOLDER"])
    quietly("rm", "--force", folder.name)
    append("GITHUB_OUTPUT", "outcome=stopped\n")  # unless the bot got as far as writing its own
    return Container(inputs).run(folder, "action", "--settle")


def main(step: str) -> int:
    try:
        if sys.platform != "linux" or not shutil.which("docker"):
            raise Refusal("ccx-loop needs a Linux runner with Docker. Use `runs-on: ubuntu-24.04`.")
        return {"run": run, "settle": settle}[step](Inputs())
    except Refusal as refusal:
        print(f"::error::{refusal}")
        append("GITHUB_STEP_SUMMARY", f"**ccx-loop could not run.** {refusal}\n")
        append("GITHUB_OUTPUT", "outcome=error\n")
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
