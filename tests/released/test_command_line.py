"""Every command, option, choice and default of the released version is still there."""

import pytest

from tests.released.files import read
from tests.released.flags import command_line

RELEASED = read("flags")


@pytest.mark.parametrize("command", RELEASED)
def test_a_released_command_takes_what_it_took(command):
    today = command_line()[command]
    assert RELEASED[command].keys() - today.keys() == set()
    for name, then in RELEASED[command].items():
        now = today[name]
        assert set(then.get("choices", ())) <= set(now.get("choices", ())), name
        assert now.get("repeatable") or not then.get("repeatable"), name
        for trait in ("option", "flag", "default"):
            assert now.get(trait) == then.get(trait), f"{name}: {trait}"
    required = {name for name, traits in today.items() if traits.get("required")}
    assert required <= {name for name, traits in RELEASED[command].items() if traits.get("required")}
