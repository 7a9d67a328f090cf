"""kubectl's own policy on which credential plugins may run, from its kuberc file."""

import os
import shutil
from pathlib import Path

from planner.documents.parse import parse
from planner.errors import InputError
from planner.kube.objects import dig, entries


def check_plugin_allowed(command: str) -> None:
    """Raises ValueError if kubectl would refuse to run this plugin. A policy that cannot be read allows nothing."""
    named = os.environ.get("KUBERC", "")
    path = Path(named or "~/.kube/kuberc").expanduser()
    if named == "off" or os.environ.get("KUBECTL_KUBERC") == "false" or not path.exists():
        return
    try:
        documents = [document.content for document in parse(path.read_bytes(), str(path))]
    except (OSError, InputError):
        raise ValueError(f"{path} cannot be read, and may forbid the credential plugin {command}") from None
    preference = next((each for each in documents if dig(each, "kind") == "Preference"), {})
    policy = preference.get("credentialPluginPolicy") or "AllowAll"
    allowed = [
        str(each.get("command") or each.get("name")) for each in entries(preference, "credentialPluginAllowlist")
    ]
    is_listed = command in allowed or (shutil.which(command) or command) in map(shutil.which, allowed)
    if policy != "AllowAll" and not (policy == "Allowlist" and is_listed):
        raise ValueError(f"credentialPluginPolicy in {path} is {policy}, which forbids the credential plugin {command}")
