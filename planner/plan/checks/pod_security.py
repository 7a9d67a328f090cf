"""Pod Security admission accepts a workload and then refuses its pods, so no dry run of the workload shows it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from planner.cluster.client import Cluster
from planner.cluster.errors import ApiError
from planner.diff.change import Comparison
from planner.findings import Blocker
from planner.kube.objects import Manifest, Ref, dig, entries, labels_of, namespace_ref
from planner.kube.pods import containers, pod_template
from planner.kube.trial_pod import REQUIRED_OBJECTS, trial_pod
from planner.plan.plan import Plan
from planner.reasons import Reason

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


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Blocker]:
    """Takes the server's word where it can be asked. For a namespace that is new or changes level, it cannot."""
    comparisons = [c for c in (*plan.diff.comparisons, *plan.diff.hooks) if pod_template(c.desired) and not c.rejection]
    planned = {c.ref.name: c.after for c in plan.diff.comparisons if c.ref == namespace_ref(c.ref.name)}

    def labels(name: str) -> tuple[Mapping[str, str], Mapping[str, str]]:
        """Returns the namespace's labels before and after the plan."""
        live = plan.diff.dependencies.get(namespace_ref(name))
        return labels_of(live), labels_of(planned.get(name, live))

    def can_ask(comparison: Comparison) -> bool:
        before, after = (each.get(ENFORCE) for each in labels(comparison.ref.namespace))
        return before == after != "privileged" and not plan.diff.is_missing(namespace_ref(comparison.ref.namespace))

    verdicts = _ask_server(cluster, [c for c in comparisons if c.change and can_ask(c)]) if cluster else {}
    for comparison in comparisons:
        ref, (before, after) = comparison.ref, labels(comparison.ref.namespace)
        problem, level = verdicts.get(ref), after.get(ENFORCE)
        if ref not in verdicts and (comparison.change or level != before.get(ENFORCE)):
            found = violations(comparison.desired, level, after.get(f"{ENFORCE}-version", "latest"))
            problem = f'violates PodSecurity "{level}": {", ".join(found)}' if found else None
        if problem:
            message = (
                f"Namespace {ref.namespace} would refuse the pods of {ref}: {problem}. Change the pods, or set the "
                f"namespace's label {ENFORCE} to a level that admits them (privileged, for a node plugin)"
            )
            yield Blocker(Reason.POD_SECURITY, message, subject=ref)


def _ask_server(cluster: Cluster, comparisons: Sequence[Comparison]) -> dict[Ref, str | None]:
    """Dry-runs a pod for each group of like workloads. Only the server knows its default level and its exemptions."""
    alike = defaultdict(list)
    for comparison in comparisons:
        # Whether a user namespace excuses root depends on the server's version.
        host_users = dig(pod_template(comparison.desired), "spec", "hostUsers")
        alike[comparison.ref.namespace, str(host_users), *violations(comparison.desired, "restricted")].append(
            comparison
        )

    def ask(group: list[Comparison]) -> dict[Ref, str | None]:
        try:
            # The same plan may have yet to create what the pod names.
            cluster.create(trial_pod(group[0].desired, without=REQUIRED_OBJECTS), dry_run=True)
        except ApiError as error:
            _, refused, why = error.message.partition("violates PodSecurity")
            return {comparison.ref: refused + why for comparison in group} if refused else {}
        return dict.fromkeys(comparison.ref for comparison in group)

    return {ref: verdict for answer in cluster.map(ask, alike.values()) for ref, verdict in answer.items()}


def violations(workload: Manifest, level: str | None, version: str = "latest") -> list[str]:
    """Returns the Pod Security controls that the pods break. It may miss a rare one, but never invents one."""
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
