"""The bot's own time for two rounds, when GitHub is 100 ms away. The real `ccx-loop action`, in namespaces."""

import json
import time
from statistics import median

from support import namespace
from support.github import GitHub

from . import RUNS
from .versions import RELEASE, both_versions, in_namespaces, new_site, own_seconds

DELAY_SECONDS = 0.1


class FarGitHub(GitHub):
    def serve_file(self, *request):
        """Every request comes by here first, whether it is for the API or for git."""
        time.sleep(DELAY_SECONDS)
        return super().serve_file(*request)


def measure():
    name = "two rounds, the bot's own time with 100 ms on every request"
    target = f"at most 0.5 times {RELEASE}'s"
    if obstacle := namespace.obstacle():
        yield name, target, f"not run: {obstacle}"
        return
    (ours, theirs), (ours_near, theirs_near) = in_namespaces(__name__)
    yield name, target, f"{ours / theirs:.2f} times ({ours:.1f} s against {theirs:.1f} s)"
    yield "of that, waiting for GitHub", "", f"{ours - ours_near:.1f} s against {theirs - theirs_near:.1f} s"


def two_rounds(version, hub_class):
    with new_site(hub_class) as (site, models):
        site.isolated = True
        version.script_two_rounds(models)
        return own_seconds(
            site.start(site.hub.label(site.issue), SUMMARY_MODEL=None, VERIFY_CMD="sleep 1", **version.env)
        )


def in_turn(versions, hub_class):
    runs = [[two_rounds(version, hub_class) for version in versions] for _ in range(RUNS)]
    return [median(times) for times in zip(*runs, strict=True)]


if __name__ == "__main__":
    namespace.furnish()
    with both_versions() as both:
        print(json.dumps([in_turn(both, FarGitHub), in_turn(both, GitHub)]))
