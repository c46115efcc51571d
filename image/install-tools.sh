#!/bin/bash
# Installs Debian's packages, and the bot's libraries in /opt/ccx-loop.
# Every hosted job waits for this, and apt and pip each use one core, so both steps below keep two busy.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive
cd /opt/ccx-loop

# Debian's Python also brings the libraries that setup-python's interpreters link to.
PYTHON=(ca-certificates python3 python3-venv)
TOOLS=(curl gcc git git-lfs libc6-dev make nftables procps tini unzip xz-utils)

apt_get() {
  # Debian's image keeps no index between calls, and making one takes a second.
  apt-get -qq --no-install-recommends -o Dir::Cache::srcpkgcache=/tmp/index.bin "$@" >/dev/null
}

# Most of dpkg's time would go on xz. A package is an ar archive of three files, which need not be compressed.
decompress() {
  echo 2.0 > debian-binary
  dpkg-deb --ctrl-tarfile "$1" > control.tar
  dpkg-deb --fsys-tarfile "$1" > data.tar
  echo '!<arch>' > "$1"
  for member in debian-binary control.tar data.tar; do
    printf '%-16s%-12s%-6s%-6s%-8s%-10s`\n' "$member" 0 0 0 644 "$(stat --format=%s "$member")" >> "$1"
    cat "$member" >> "$1"
  done
}

# Another apt is at work meanwhile, so this one takes no lock and reads a copy of dpkg's list.
fetch_tools() {
  cd /tmp/tools
  apt_get install --download-only -o Debug::NoLocking=true \
    -o Dir::State::status=/tmp/status -o Dir::Cache::archives=/tmp/tools "${TOOLS[@]}"
  find . -name '*.deb' -size +500k | while read -r package; do
    decompress "$package"
  done
}

# Unzipping pip takes a tenth of the time that installing it does.
install_libraries() {
  python3 -m venv --without-pip .
  local libraries
  libraries="$(echo lib/python3*/site-packages)"
  python3 -m zipfile --extract /usr/share/python-wheels/pip-*.whl "$libraries"
  bin/python -m pip install --quiet --no-cache-dir --no-compile --no-deps --only-binary :all: --require-hashes -r runtime.txt
  # Left out: large packages of which the bot loads nothing, and the lexers, of which it may load one or two.
  python3 -m compileall -q -x '/(pip|pycparser|pydantic/v1)/|/pygments/lexers/[^_]' "$libraries"
  echo /opt/ccx-loop/src > "$libraries/ccx_loop.pth"
}

apt_get update
mkdir -p /tmp/tools/partial
cp /var/lib/dpkg/status /tmp/status

fetch_tools &
apt_get install "${PYTHON[@]}"
wait $!

install_libraries &
dpkg --install /tmp/tools/*.deb >/dev/null
wait $!

printf '#!/opt/ccx-loop/bin/python -I\nfrom ccx_loop.cli import main\nraise SystemExit(main())\n' > bin/ccx-loop
chmod 755 bin/ccx-loop
ln -s /opt/ccx-loop/bin/ccx-loop /usr/local/bin/
rm -rf /tmp/tools /tmp/status /tmp/index.bin /var/lib/apt/lists/*
