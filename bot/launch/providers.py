"""What the bot needs of the job to reach a cloud provider. It gets only what belongs to the chosen ones."""

from __future__ import annotations

import os
from pathlib import Path

from .step import Inputs, Refusal

GOOGLE_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
ENTRA = ("AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_AUTHORITY_HOST")
VARIABLES = {
    "bedrock": (
        *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        *("AWS_REGION", "AWS_DEFAULT_REGION", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
    ),
    "vertex": ("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_BASE_URL"),
    "foundry": ("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", *ENTRA),
    "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_AD_TOKEN", *ENTRA),
}
# Without one of these, the bot logs in to Azure with the job's own identity.
AZURE_SECRETS = {
    "foundry": ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"),
    "azure": ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
}
# The token also opens the job's caches and artifacts.
JOB_IDENTITY = ("ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")


def provider_variables(inputs: Inputs) -> set[str]:
    names: set[str] = set()
    for provider in _chosen(inputs):
        names.update(VARIABLES.get(provider, ()))
        lacks_secret = provider in AZURE_SECRETS and not any(map(inputs.setting, AZURE_SECRETS[provider]))
        if lacks_secret and os.environ.get("AZURE_CLIENT_ID"):
            names.update(JOB_IDENTITY)
    return names


def google_credentials(inputs: Inputs) -> Path | None:
    """The file that Google's login action writes into the workspace."""
    if "vertex" not in _chosen(inputs) or not os.environ.get(GOOGLE_FILE):
        return None
    file = Path(os.environ["GITHUB_WORKSPACE"], os.environ[GOOGLE_FILE])
    if not os.path.isfile(file):  # noqa: PTH113  # `is_file` raises on a name that is too long
        # Not its value, which may be a key that was pasted in place of a path.
        raise Refusal(
            f"{GOOGLE_FILE} names no file. Log in to Google Cloud after any checkout, which removes the file."
        )
    return file


def _chosen(inputs: Inputs) -> list[str]:
    return [inputs.setting(name).lower() for name in ("CLAUDE_PROVIDER", "CODEX_PROVIDER")]
