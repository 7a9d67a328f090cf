"""Pod Security admission accepts a workload and then refuses its pods, so no dry run of the workload shows it."""

import re
from collections.abc import Iterator, Mapping

from planner.diff.change import Comparison
from planner.errors import Blocker
from planner.kube.objects import Manifest, dig, entries, labels_of, namespace_ref
from planner.kube.pods import containers, pod_template
from planner.plan.snapshot import Snapshot

ENFORCE = "pod-security.kubernetes.io/enforce"

_BASELINE_CAPABILITIES = {
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
}
_RESTRICTED_VOLUMES = {
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
}
# The minor version of the standard that brought each later control in. A namespace may pin an earlier one.
_SINCE = {
    "allowPrivilegeEscalation != false": 8,
    "seccompProfile Unconfined": 19,
    "no seccompProfile": 19,
    "unrestricted capabilities": 22,
    "runAsUser=0": 23,
}


def refused_pods(snapshot: Snapshot) -> Iterator[Blocker]:
    """The server's word where it could be asked; our own reading for a namespace that is new or changes level."""
    planned = {comparison.ref: comparison for comparison in snapshot.comparisons}
    for comparison in (*snapshot.comparisons, *snapshot.hooks):
        ref = comparison.ref
        if pod_template(comparison.desired) is None or comparison.rejection:
            continue
        home = namespace_ref(ref.namespace)
        level = level_after(planned.get(home), snapshot.looked_up.get(home))
        if ref in snapshot.pod_verdicts:
            reason = snapshot.pod_verdicts[ref]
        elif comparison.change or level != level_after(None, snapshot.looked_up.get(home)):
            labels = _labels_after(planned.get(home), snapshot.looked_up.get(home))
            found = violations(comparison.desired, level, labels.get(f"{ENFORCE}-version", "latest"))
            reason = f'violates PodSecurity "{level}": {", ".join(found)}' if found else None
        else:
            continue
        if reason:
            yield Blocker(
                None,
                f"Namespace {ref.namespace} would refuse the pods of {ref}: {reason}. Change the pods, or set the "
                f"namespace's label {ENFORCE} to a level that admits them (privileged, for a node plugin)",
            )


def level_after(planned: Comparison | None, live: Manifest | None) -> str | None:
    return _labels_after(planned, live).get(ENFORCE)


def _labels_after(planned: Comparison | None, live: Manifest | None) -> Mapping[str, str]:
    return labels_of(planned.predicted or planned.desired if planned else live)


def violations(workload: Manifest, level: str | None, version: str = "latest") -> list[str]:
    """The main controls of the Pod Security Standards. It may miss a rare one; it never invents one."""
    if level not in ("baseline", "restricted"):
        return []
    spec = dig(pod_template(workload), "spec")
    volumes, pod_context = entries(spec, "volumes"), dig(spec, "securityContext")
    contexts = [container.get("securityContext") for container in containers(workload)]
    added = {str(name) for context in contexts for name in dig(context, "capabilities", "add", default=())}
    seccomp = [dig(c, "seccompProfile", "type") or dig(pod_context, "seccompProfile", "type") for c in contexts]
    broken = {
        "host namespaces": any(dig(spec, field) for field in ("hostNetwork", "hostPID", "hostIPC")),
        "privileged": any(dig(context, "privileged") for context in contexts),
        "non-default capabilities": bool(added - _BASELINE_CAPABILITIES),
        "hostPath volumes": any("hostPath" in volume for volume in volumes),
        "hostPort": any(port.get("hostPort") for c in containers(workload) for port in entries(c, "ports")),
        "seccompProfile Unconfined": "Unconfined" in seccomp,
    }
    if level == "restricted":
        broken["restricted volume types"] = any(volume.keys() - _RESTRICTED_VOLUMES for volume in volumes)
    # From 1.35, a pod in a user namespace of its own may run as root.
    if level == "restricted" and dig(spec, "hostUsers") is not False:
        non_root = [dig(c, "runAsNonRoot", default=dig(pod_context, "runAsNonRoot")) for c in contexts]
        broken |= {
            "runAsNonRoot != true": not all(non_root),
            "runAsUser=0": any(dig(context, "runAsUser") == 0 for context in (pod_context, *contexts)),
        }
    if level == "restricted" and dig(spec, "os", "name") != "windows":
        broken |= {
            "allowPrivilegeEscalation != false": any(dig(c, "allowPrivilegeEscalation") is not False for c in contexts),
            "no seccompProfile": None in seccomp,
            "unrestricted capabilities": bool(added - {"NET_BIND_SERVICE"})
            or any("ALL" not in dig(context, "capabilities", "drop", default=()) for context in contexts),
        }
    pinned = re.fullmatch(r"v1\.(\d{1,4})", version)
    too_new = {control for control, since in _SINCE.items() if pinned and since > int(pinned[1])}
    return [control for control, is_broken in broken.items() if is_broken and control not in too_new]
