"""Podman, with a store of the tests' own, plays Docker's daemon. It needs no image registry."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path("/var/tmp/ccx-loop-container-tests")  # kept between runs; remove it to start afresh
BASE = "localhost/debian:trixie-slim"
ACTION_FILES = ("action.yml", "Dockerfile", ".dockerignore", "bot", "requirements")
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# The limits are lower than Podman's own, which some machines refuse.
SETTINGS = {
    "CONTAINERS_CONF": f"""
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
compat_api_enforce_docker_hub = false
tmp_dir = "{CACHE}/run/libpod"
[network]
network_backend = "netavark"
""",
    "CONTAINERS_STORAGE_CONF": f"""
[storage]
driver = "overlay"
graphroot = "{CACHE}/store"
runroot = "{CACHE}/run/store"
""",
}


def obstacle(*more_tools):
    if os.geteuid():
        return "containers need root"
    missing = [name for name in ("podman", "runc", "debootstrap", *more_tools) if not shutil.which(name)]
    return f"not installed: {', '.join(missing)} (.ci/run installs them)" if missing else None


def output(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def podman_env():
    CACHE.mkdir(exist_ok=True)
    for name, text in SETTINGS.items():
        (CACHE / name).write_text(text)
    return {"PATH": SYSTEM_PATH, "HOME": str(CACHE), **{name: str(CACHE / name) for name in SETTINGS}}


def podman(*arguments):
    return output("podman", *arguments, env=podman_env())


def provide_base():
    """Debian from this machine's mirror, trusting this machine's certificates, in place of the official image."""
    if podman("images", "--quiet", BASE):
        return
    sources = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    assert sources, "apt knows no Debian mirror; run apt-get update"
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        tree = Path(scratch, "tree")
        output("debootstrap", "--variant=minbase", "trixie", tree, sources.split()[0])
        shutil.copy(CERTIFICATES, tree / "etc/mirror.crt")
        (tree / "etc/apt/apt.conf.d/mirror").write_text('Acquire::https::CaInfo "/etc/mirror.crt";\n')
        (tree / "etc/pip.conf").write_text("[global]\ncert = /etc/mirror.crt\n")
        # As in the official image: no fsync, no documentation and no kept downloads.
        (tree / "etc/dpkg/dpkg.cfg.d/slim").write_text("force-unsafe-io\npath-exclude /usr/share/doc/*\n")
        (tree / "etc/apt/apt.conf.d/slim").write_text('DPkg::Post-Invoke {"rm -f /var/cache/apt/archives/*.deb";};\n')
        output("chroot", tree, "apt-get", "clean")
        shutil.rmtree(tree / "var/lib/apt/lists")
        output("tar", "-C", tree, "-cf", f"{tree}.tar", ".")
        podman("import", "--change", f"ENV PATH={SYSTEM_PATH}", f"{tree}.tar", BASE)


def copy_action(to):
    """What a runner downloads for `uses:`."""
    to.mkdir(parents=True, exist_ok=True)
    output("cp", "-r", *ACTION_FILES, to, cwd=ROOT)
    output("chmod", "-R", "a+rX", to)
    return to


def build(action, *options, apt_packages=""):
    """Builds with the machine's network, and gives the image's id. A job's own build then finds every layer cached."""
    provide_base()
    common = ["--quiet", "--format=docker", "--isolation=chroot", "--network=host", "--pull-never"]
    return podman("build", *common, f"--build-arg=APT_PACKAGES={apt_packages}", *options, action).split()[-1]


@dataclass
class Rebuild:
    seconds: float
    layer_bytes: list[int]  # of each layer that changed


def source_edit():
    with tempfile.TemporaryDirectory() as scratch:
        action = copy_action(Path(scratch))
        before = _layers(build(action))
        with (action / "bot/errors.py").open("a") as source:
            source.write(f"EDITED = {time.time()}\n")
        started = time.monotonic()
        image = build(action)
        seconds = time.monotonic() - started
        changed = [layer for layer in _layers(image) if layer not in before]
        stored = json.loads((CACHE / "store/overlay-layers/layers.json").read_text())
        sizes = {layer["diff-digest"]: layer["diff-size"] for layer in stored if "diff-digest" in layer}
        podman("rmi", image)
    return Rebuild(seconds, [sizes[layer] for layer in changed])


def measure():
    """For `make bench`: the seconds of a cold build on the base image, and what a source edit rebuilds."""
    provide_base()
    started = time.monotonic()
    image = build(ROOT, "--no-cache")
    cold_seconds = time.monotonic() - started
    podman("rmi", image)
    return cold_seconds, source_edit()


def _layers(image):
    return json.loads(podman("image", "inspect", image))[0]["RootFS"]["Layers"]


@contextmanager
def daemon(socket, uid):
    """Serves Docker's API to one user. As with Docker, containers are root's and outlive the client."""
    argv = ["podman", "system", "service", "--time=0", f"unix://{socket}"]
    with subprocess.Popen(argv, env=podman_env(), stderr=subprocess.DEVNULL) as service:
        try:
            wait_for(socket.exists, "Podman's socket")
            os.chown(socket, uid, uid)
            yield
        finally:
            service.terminate()


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return found
