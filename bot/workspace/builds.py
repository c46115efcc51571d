"""Runs the user's commands, and reproducers, and says what happened."""

import shutil

from ..core.builds import Build, Stage
from ..settings import Settings
from .folder import RunFolder
from .process import Processes, Shell

REPRO_SECONDS = 120


class Builder:
    def __init__(self, settings: Settings, processes: Processes, folder: RunFolder) -> None:
        self._settings, self._processes, self._folder = settings, processes, folder
        self._limit = settings.verify_minutes * 60

    def setup(self, shell: Shell, commit: str) -> Build:
        return self._run("setup", self._settings.setup_cmd, shell, commit, self._limit)

    def build(self, shell: Shell, commit: str) -> Build:
        """SETUP_CMD, then VERIFY_CMD, within one time limit."""
        setup = self.setup(shell, commit)
        if not setup.passed:
            return setup
        build = self._run("verify", self._settings.verify_cmd, shell, commit, self._limit - setup.seconds)
        build.seconds += setup.seconds
        return build

    def reproduce(self, shell: Shell, commit: str, command: str) -> Build:
        return self._run("repro", command, shell, commit, min(REPRO_SECONDS, self._limit))

    def _run(self, stage: Stage, script: str | None, shell: Shell, commit: str, limit: float) -> Build:
        if not script:
            return Build(commit=commit, stage=stage, exit_code=0, seconds=0, output="", log="")
        log = self._folder.new_log(stage)
        ended = self._processes.run(strict_shell(script), shell, log=log, timeout=limit)
        return Build(
            commit=commit,
            stage=stage,
            exit_code=ended.code,
            timed_out=ended.timed_out,
            seconds=ended.seconds,
            output=ended.excerpt,
            log=log.name,
        )


def strict_shell(script: str) -> list[str]:
    """A shell that fails at the first failing line.

    `-e` alone lets `a && b` fail unnoticed unless it is the last line, so each complete command is checked as well.
    """
    by_line = [_BY_LINE, "bash"] if "\n" in script else []
    return [shutil.which("bash") or "bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", *by_line, script]


# Gathers lines until they parse, so that loops, here-documents and continued lines stay whole.
_BY_LINE = r"""
__lines=(); __command=
while IFS= read -r __line; do __lines+=("$__line"); done <<<"$1"; shift
for __line in "${__lines[@]}"; do
  __command+="$__line"$'\n'
  if [[ $__line != *\\ ]] && [[ -z $("$BASH" -n 2>&1 <<<"$__command") ]]; then
    eval "$__command"; __command=
  fi
done
eval "$__command"
"""
