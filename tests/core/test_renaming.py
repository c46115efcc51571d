from ccx_loop.core.renaming import rename_commits
from support.script import PASS, defect, issues
from support.simulation import code


def test_after_its_commits_are_renamed_a_green_change_is_green_and_names_no_old_one(bot):
    found = issues(defect(path="code.txt", repro="has fixed"))
    bot.label(code("old", "stable", "new"), code("old", "stable", "new", "fixed", F1="FIXED"), reviews=[found, PASS])
    change = bot.change
    new_ids = {turn.after: str(turn.number) * 40 for turn in change.turns}

    rename_commits(change, new_ids)

    assert (change.head, bot.verdict.status) == ("2" * 40, "success")
    assert change.findings[0].proved_fixed_on("2" * 40)
    assert not any(old in change.model_dump_json() for old in new_ids)
