"""Where a repository lives, and how git proves who is asking."""

import base64
import os
from dataclasses import dataclass, field

# What git needs from the job's environment to reach a company's server. Its own config and GIT_* stay out.
INHERITED = (
    *("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"),
    *("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
)


@dataclass(frozen=True)
class Origin:
    server_url: str
    repository: str
    token: str = field(repr=False)

    @property
    def url(self) -> str:
        return f"{self.server_url}/{self.repository}.git"

    @property
    def git_env(self) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        return inherited | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}

    @property
    def git_config(self) -> dict[str, str]:
        basic = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {
            "remote.origin.url": self.url,
            f"http.{self.server_url}/.extraHeader": f"Authorization: Basic {basic}",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            # Named here so that an `.lfsconfig` in the tree cannot redirect LFS.
            "lfs.url": f"{self.url}/info/lfs",
            "lfs.pushurl": f"{self.url}/info/lfs",
            "lfs.locksverify": "false",
            # Required, so that a missing git-lfs fails instead of committing a large file raw.
            "filter.lfs.process": "git-lfs filter-process",
            "filter.lfs.required": "true",
        }
