"""A Docker daemon of the tests' own, and a base image that needs no registry."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path("/var/tmp/ccx-loop-container-tests")  # kept between runs; remove it to start afresh
BASE = "debian:trixie-slim"
ACTION_FILES = ("action.yml", "Dockerfile", ".dockerignore", "bot", "image", "requirements")
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CLIENT = "/usr/bin/docker"  # Debian's, which matches the daemon and has BuildKit built in

# A daemon on the machine's network must change nothing there. Its builds use `--network=host`.
ON_THE_MACHINES_NETWORK = {"bridge": "none", "iptables": False, "ip-forward": False}

# What the official image sets, and this machine's certificates for its package mirror.
BASE_FILES = {
    "etc/dpkg/dpkg.cfg.d/slim": "force-unsafe-io\n"
    + "".join(f"path-exclude /usr/share/{name}/*\n" for name in ("doc", "info", "locale", "man")),
    "etc/apt/apt.conf.d/slim": """
        DPkg::Post-Invoke {"rm -f /var/cache/apt/archives/*.deb";};
        Dir::Cache::pkgcache "";
        Dir::Cache::srcpkgcache "";
        Acquire::Languages "none";
        Acquire::GzipIndexes "true";
    """,
    "etc/apt/apt.conf.d/mirror": 'Acquire::https::CaInfo "/etc/mirror.crt";\n',
    "etc/pip.conf": "[global]\ncert = /etc/mirror.crt\n",
}


def obstacle(*more_tools):
    if os.geteuid():
        return "containers need root"
    missing = [name for name in ("dockerd", CLIENT, "debootstrap", "tini", *more_tools) if not shutil.which(name)]
    return f"not installed: {', '.join(missing)} (.ci/run installs them)" if missing else None


def output(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return found


class Docker:
    """The client of one daemon. It builds with BuildKit, as a hosted runner does."""

    def __init__(self, socket):
        self.socket = socket
        self.env = {"DOCKER_HOST": f"unix://{socket}", "DOCKER_BUILDKIT": "1"}

    def __call__(self, *arguments):
        return output(CLIENT, *arguments, env=self.env | {"HOME": str(self.socket.parent)})

    def provide_base(self):
        if not self("images", "--quiet", BASE):
            self("import", "--change", f"ENV PATH={SYSTEM_PATH}", base_archive(), BASE)

    def build(self, action, *options, apt_packages=""):
        """Gives the image's id."""
        return self("build", "--quiet", "--network=host", f"--build-arg=APT_PACKAGES={apt_packages}", *options, action)

    def layers(self, image):
        return json.loads(self("image", "inspect", image))[0]["RootFS"]["Layers"]

    def newest_layer_bytes(self, image):
        return int(self("history", "--human=false", "--format={{.Size}}", image).split()[0])


@contextmanager
def daemon(store, settings=None):
    """On the caller's network. Namespaces of its own hide the machine's /run, and end its containers with it."""
    with tempfile.TemporaryDirectory(prefix="dockerd-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        docker = Docker(folder / "docker.sock")
        own = {
            "data-root": str(store),
            "hosts": [docker.env["DOCKER_HOST"]],
            "cgroup-parent": "ccx-loop-tests",
            "deprecated-key-path": str(folder / "key.json"),
        }
        (folder / "daemon.json").write_text(json.dumps(own | (settings or {})))
        script = f"mount -t tmpfs tmpfs /run && exec tini -- dockerd --config-file {folder}/daemon.json"
        argv = ["unshare", "--pid", "--mount-proc", "--fork", "--kill-child", "sh", "-c", script]
        log = folder / "log"
        with log.open("w") as file, subprocess.Popen(argv, env={"PATH": SYSTEM_PATH}, stderr=file) as process:
            try:
                wait_for(lambda: "API listen on" in log.read_text() or process.poll() is not None, "dockerd")
                assert process.poll() is None, log.read_text()
                yield docker
            finally:
                # `unshare` passes no signal on.
                for child in children(process.pid):
                    os.kill(child, signal.SIGTERM)


def children(pid):
    return [int(child) for file in Path(f"/proc/{pid}").glob("task/*/children") for child in file.read_text().split()]


def base_archive():
    """Debian from this machine's mirror, in place of the official image."""
    archive = CACHE / "base.tar"
    if archive.exists():
        return archive
    CACHE.mkdir(exist_ok=True)
    main = _mirror("Debian")
    suites = {"trixie": main, "trixie-updates": main, "trixie-security": _mirror("Debian-Security")}
    sources = "".join(f"deb {mirror} {suite} main\n" for suite, mirror in suites.items())
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        tree = Path(scratch, "tree")
        output("debootstrap", "--variant=minbase", "trixie", tree, main)
        shutil.copy(CERTIFICATES, tree / "etc/mirror.crt")
        output("chroot", tree, "apt-get", "clean")
        shutil.rmtree(tree / "var/lib/apt/lists")
        for name, text in (BASE_FILES | {"etc/apt/sources.list": sources}).items():
            (tree / name).write_text(text)
        output("tar", "-C", tree, "-cf", f"{tree}.tar", ".")
        return tree.with_suffix(".tar").rename(archive)


def _mirror(label):
    found = output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}")
    assert found, f"apt knows no mirror of {label}; run apt-get update"
    return found.split()[0]


def copy_action(to):
    """What a runner downloads for `uses:`."""
    to.mkdir(parents=True, exist_ok=True)
    output("cp", "-r", *ACTION_FILES, to, cwd=ROOT)
    output("chmod", "-R", "a+rX", to)
    return to
