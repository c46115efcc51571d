#!/bin/bash
# Installs both CLIs, side by side. Only the binaries in their wheels are used, so their own dependencies stay out.
set -euo pipefail
cd /opt/ccx-loop

# One file for each package, with its hashes.
csplit --quiet --elide-empty-files --prefix=/tmp/agent- agents.txt '/^[a-z]/' '{*}'
printf '%s\n' /tmp/agent-* | xargs --max-procs=0 --max-args=1 \
  bin/python -m pip install --quiet --no-cache-dir --no-compile --no-deps --only-binary :all: --require-hashes -r
rm /tmp/agent-*
