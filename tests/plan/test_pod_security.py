import pytest

from planner.plan.checks.pod_security import violations

NON_ROOT = {"runAsNonRoot": True}
NO_ESCALATION = {"allowPrivilegeEscalation": False}
CONFINED = {**NO_ESCALATION, "seccompProfile": {"type": "RuntimeDefault"}, "capabilities": {"drop": ["ALL"]}}
WINDOWS = {"os": {"name": "windows"}}

RESTRICTED = {
    "compliant": (CONFINED | NON_ROOT, {}, "latest", []),
    "root": (CONFINED | {"runAsUser": 0}, {}, "latest", ["runAsNonRoot != true", "runAsUser=0"]),
    "root in a user namespace": (CONFINED | {"runAsUser": 0}, {"hostUsers": False}, "latest", []),
    "Windows is spared the Linux controls": (NON_ROOT, WINDOWS, "latest", []),
    "and no others": (
        {},
        WINDOWS | {"volumes": [{"name": "data", "nfs": {}}]},
        "latest",
        ["restricted volume types", "runAsNonRoot != true"],
    ),
    "pinned before a control came": (NON_ROOT | NO_ESCALATION, {}, "v1.18", []),
    "pinned where it came": (NON_ROOT | NO_ESCALATION, {}, "v1.19", ["no seccompProfile"]),
}


@pytest.mark.parametrize(("context", "spec", "version", "expected"), RESTRICTED.values(), ids=RESTRICTED)
def test_the_restricted_level(context, spec, version, expected):
    spec = {"containers": [{"name": "main", "securityContext": context}], **spec}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "x"}, "spec": spec}
    assert violations(pod, "restricted", version) == expected
