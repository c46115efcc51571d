"""CI on the stand-in: check runs, commit statuses, and job logs behind a signed address."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ccx_loop.demo.standin.rest import REPO
from ccx_loop.demo.standin.state import Refusal, Response, not_found

LOGS = "/signed-logs/"


@dataclass
class Check:
    id: int
    commit: str
    name: str
    conclusion: str | None = "failure"  # None while it runs
    log: bytes | None = b""  # None once it has expired
    log_address: str = ""  # if it is kept elsewhere
    summary: str | None = None
    annotations: Sequence[tuple[str, int, str]] = ()
    app: str = "github-actions"


def list_check_runs(site, call, commit):
    _require(site, "checks")
    runs = [
        {
            "id": check.id,
            "head_sha": commit,
            "name": check.name,
            "status": "completed" if check.conclusion else "in_progress",
            "conclusion": check.conclusion,
            "app": {"slug": check.app},
            "output": {
                "title": None,
                "summary": check.summary,
                "text": None,
                "annotations_count": len(check.annotations),
            },
        }
        for check in site.checks.values()
        if check.commit == commit
    ]
    return Response(200, {"total_count": len(runs), "check_runs": _page(call, runs)})


def list_annotations(site, call, check):
    _require(site, "checks")
    found = [
        {"path": path, "start_line": line, "end_line": line, "annotation_level": "failure", "message": message}
        for path, line, message in site.checks[int(check)].annotations
    ]
    return Response(200, _page(call, found))


def combined_status(site, call, commit):
    latest = {status.context: asdict(status) for status in site.statuses.get(commit, [])}
    return Response(200, {"sha": commit, "total_count": len(latest), "statuses": _page(call, [*latest.values()])})


def job_log(site, _, job):
    _require(site, "actions")
    check = site.checks.get(int(job))
    if not check or check.app != "github-actions":
        raise not_found()
    if check.log is None:
        raise Refusal(410, "Gone")
    return Response(302, headers={"Location": check.log_address or f"{site.server_url}{LOGS}{job}"})


def serve_log(site, path, headers):
    if "Authorization" in headers:
        raise Refusal(400, "Only one auth mechanism allowed")
    return Response(200, site.checks[int(path.removeprefix(LOGS))].log, {"Content-Type": "text/plain"})


def _require(site, scope):
    if scope in site.lacking_scopes:
        raise Refusal(403, "Resource not accessible by integration")


def _page(call, items):
    size = min(int(call.query.get("per_page", 30)), 100)
    start = (int(call.query.get("page", 1)) - 1) * size
    return items[start : start + size]


ROUTES = [
    ("GET", f"{REPO}/commits/([^/]+)/check-runs", list_check_runs),
    ("GET", rf"{REPO}/check-runs/(\d+)/annotations", list_annotations),
    ("GET", f"{REPO}/commits/([^/]+)/status", combined_status),
    ("GET", rf"{REPO}/actions/jobs/(\d+)/logs", job_log),
]
