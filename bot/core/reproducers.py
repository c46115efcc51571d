"""A reviewer's commands: those that show a defect, and those that show that the request is met."""

from .builds import Build
from .model import Model


class Reproducer(Model):
    command: str
    base: str  # the change, as it stood when the command was given
    head: str
    runs: dict[str, Build | None] = {}  # by commit; None where it was not run

    @property
    def on_base(self) -> Build | None:
        return self.runs.get(self.base)

    @property
    def on_head(self) -> Build | None:
        return self.runs.get(self.head)

    @property
    def shows_regression(self) -> bool:
        return _failed(self.on_head) and self.on_base is not None and self.on_base.passed

    @property
    def shows_defect(self) -> bool:
        """Failing to load shows nothing, unless the old code did load."""
        return self.shows_regression or (_failed(self.on_head) and not _unloaded(self.on_head))

    @property
    def shows_gain(self) -> bool:
        return _failed(self.on_base) and self.on_head is not None and self.on_head.passed

    def passes_on(self, commit: str) -> bool:
        run = self.runs.get(commit)
        return run is not None and run.passed

    def still_fails_on(self, commit: str) -> bool:
        """Hanging is failing too, once the command is known to end."""
        run = self.runs.get(commit)
        if not self.shows_defect or not run or run.passed:
            return False
        return not _unloaded(run) or _unloaded(self.on_head)

    def record(self, commit: str, run: Build | None) -> None:
        """Of the runs on later commits, only the newest is kept."""
        if commit not in (self.base, self.head):
            self.runs = {key: kept for key, kept in self.runs.items() if key in (self.base, self.head)}
        self.runs[commit] = run


class Proof(Model):
    """Something that the request asks for, with a command that exits 0 if it holds."""

    claim: str
    reproducer: Reproducer


def _failed(run: Build | None) -> bool:
    return run is not None and not run.passed and not run.timed_out


def _unloaded(run: Build | None) -> bool:
    return run is not None and (run.failed_to_load or run.could_not_run)
