# The bot, both CLIs and what most builds need. Layers go from least to most often changed.
ARG BASE=debian:trixie-slim
FROM ${BASE} AS tools

ARG INSTALL="env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends"

# Every hosted job waits for this step, so pip and apt work side by side.
# Debian's Python also brings the libraries that setup-python's interpreters link to.
# Only the binaries in the agents' wheels are used, so their own dependencies stay out.
COPY requirements/agents.txt requirements/runtime.txt /opt/ccx-loop/
RUN set -e; cd /opt/ccx-loop; \
    apt-get update -qq; \
    $INSTALL ca-certificates python3 python3-venv >/dev/null; \
    $INSTALL curl gcc git git-lfs libc6-dev make nftables procps tini unzip xz-utils >/dev/null & apt=$!; \
    python3 -m venv .; \
    bin/pip install --quiet --no-cache-dir --no-deps --only-binary :all: --require-hashes -r agents.txt -r runtime.txt; \
    wait $apt; \
    rm -rf /var/lib/apt/lists/*; \
    echo /opt/ccx-loop/src > "$(echo lib/python3*/site-packages)/ccx_loop.pth"; \
    printf '#!/opt/ccx-loop/bin/python -I\nfrom ccx_loop.cli import main\nraise SystemExit(main())\n' > bin/ccx-loop; \
    chmod 755 bin/ccx-loop; \
    ln -s /opt/ccx-loop/bin/ccx-loop /usr/local/bin/

# The runner's files are mounted below /runner, for root alone. A runner that is root keeps its toolchains below /root.
ARG APT_PACKAGES=
RUN mkdir -m 700 /runner && chmod 711 /root \
 && if [ -n "$APT_PACKAGES" ]; then \
      apt-get update -qq && $INSTALL $APT_PACKAGES >/dev/null && rm -rf /var/lib/apt/lists/*; \
    fi

# Compiled in a stage of its own, so that the source and its bytecode make one layer.
FROM tools AS source
COPY bot /opt/ccx-loop/src/ccx_loop
RUN python3 -m compileall -q --invalidation-mode unchecked-hash /opt/ccx-loop/src && chmod -R a+rX,go-w /opt/ccx-loop/src

FROM tools
ENV HOME=/runner LANG=C.UTF-8
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/ccx-loop"]
COPY --from=source /opt/ccx-loop/src /opt/ccx-loop/src
