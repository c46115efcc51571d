# The bot, both CLIs and what most builds need. Layers go from least to most often changed.
ARG BASE=debian:trixie-slim
FROM ${BASE} AS tools

ARG PIP_DISABLE_PIP_VERSION_CHECK=1
COPY image/install-tools.sh requirements/runtime.txt /opt/ccx-loop/
RUN bash /opt/ccx-loop/install-tools.sh

# The CLIs are most of the image's bytes. In a layer of their own, Docker hashes them beside the rest.
COPY image/install-agents.sh requirements/agents.txt /opt/ccx-loop/
RUN bash /opt/ccx-loop/install-agents.sh

# The runner's files are mounted below /runner, for root alone. A runner that is root keeps its toolchains below /root.
ARG APT_PACKAGES=
RUN mkdir -m 700 /runner && chmod 711 /root \
 && if [ -n "$APT_PACKAGES" ]; then \
      apt-get update -qq \
      && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $APT_PACKAGES >/dev/null \
      && rm -rf /var/lib/apt/lists/*; \
    fi

# Compiled in a stage of its own, so that the source and its bytecode make one layer.
FROM tools AS source
COPY bot /opt/ccx-loop/src/ccx_loop
RUN python3 -m compileall -q -j0 --invalidation-mode unchecked-hash /opt/ccx-loop/src \
 && chmod -R a+rX,go-w /opt/ccx-loop/src

FROM tools
ENV HOME=/runner LANG=C.UTF-8
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/ccx-loop"]
COPY --from=source /opt/ccx-loop/src /opt/ccx-loop/src
