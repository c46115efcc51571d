"""What a release stored opens, whole, in every later one. `state-N.json` was written by a real run; never edit one."""

import json
from pathlib import Path

import pytest

from ccx_loop.chat.state import read_state
from ccx_loop.errors import Fault


def assert_holds(opened, stored):
    if isinstance(stored, dict):
        for key in stored.keys() - {"reported"}:  # a session's running total, which nothing needs
            assert_holds(opened[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored


def test_version_1_opens_whole():
    stored = Path(__file__).with_name("state-1.json").read_bytes()

    state = read_state(stored, "state.json")

    assert state.record.outcome == "disputed"
    assert_holds(state.model_dump(mode="json"), json.loads(stored))


@pytest.mark.parametrize("stored", [b"", b"[]", b'{"version": "one"}', b'{"version": 1, "record": 3}'])
def test_damaged_state_is_named_with_the_remedy(stored):
    with pytest.raises(Fault, match=r"state\.json is damaged.*Delete it"):
        read_state(stored, "state.json")
