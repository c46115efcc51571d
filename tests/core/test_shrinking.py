"""A closed thread's state is small, and never reads as greener than it was."""

from ccx_loop.core.shrinking import shrunk
from support.script import PASS
from support.simulation import code, suite


def close_and_reopen(bot):
    bot.state.change = shrunk(bot.change)
    bot.save()


def test_what_passed_still_does_and_the_next_change_gets_a_baseline_again(bot):
    bot.label(code("old", "stable", "new"), reviews=[PASS])

    close_and_reopen(bot)

    assert (bot.verdict.outcome, bot.change.baseline, bot.change.session) == ("passed", None, None)
    assert bot.change.build.tests.by_test == {}
    bot.say("/ccx more", code("old", "stable", "newer"), reviews=[PASS])
    assert (bot.green, bot.change.baseline.tests.passed) == (True, 2)


def test_a_doubt_that_rests_on_the_results_is_found_again_without_a_model(bot):
    drop_a_test = code("stable", files={"test_old.py": suite("stable")})
    assert bot.label(drop_a_test, drop_a_test, reviews=[PASS]) == "unproved"
    doubts = bot.doubts

    close_and_reopen(bot)

    assert bot.verdict.outcome == "unresolved"
    assert (bot.say("/ccx continue"), bot.doubts) == ("unproved", doubts)
