"""Every JSON key that the released version printed is still printed."""

from tests.released.files import read
from tests.released.json_keys import printed_keys


def test_no_key_has_gone(planner, new_sandbox):
    today = printed_keys(planner, new_sandbox(3), new_sandbox(1))
    gone = [
        f"{command}: {key}" for command, keys in read("json-keys").items() for key in keys if key not in today[command]
    ]
    assert gone == []
