"""Stops a run while its token can still save the work and say so."""

import contextlib
import threading
import time
from collections.abc import Iterator

from ..errors import Stopped
from .job import Job

APP_TOKEN_SECONDS = 3600
MARGIN_SECONDS = 300


@contextlib.contextmanager
def stopping_before_expiry(job: Job) -> Iterator[None]:
    expires = _expiry(job)
    stop = Stopped("time", "The GitHub token is about to expire; an App's lasts one hour.")
    timer = threading.Timer(max(0, (expires or 0) - MARGIN_SECONDS - time.time()), job.stop_switch.request, [stop])
    if expires and expires < time.time() + threading.TIMEOUT_MAX:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _expiry(job: Job) -> float | None:
    """An App's token looks like the job's own, which outlasts the job. Only the launcher can tell them apart."""
    if job.client.api.token_expires:
        return job.client.api.token_expires.timestamp()
    given_at = job.runner.ccx_loop_token_given_at
    return given_at + APP_TOKEN_SECONDS if given_at and job.origin.token.startswith("ghs_") else None
