"""What a change lets pods do on their node that they could not do before, and what it opens to the network."""

import re
from collections.abc import Iterator
from typing import Any

from planner.kube.objects import Manifest, dig, entries, labels_of, texts_at
from planner.kube.pods import containers, pod_template
from planner.plan.risks import exposure
from planner.plan.risks.risk import Altered, as_workload, move, successors

_ENFORCE = "pod-security.kubernetes.io/enforce"
_STRICTNESS = {"baseline": 1, "restricted": 2}
_DROPS = "drops the capability "
# Most changes are to these fields alone, which spares a look at every container.
_HARMLESS = re.compile(r"^metadata\.|\]\.(?:image|args|value)$")
_PROFILES = ("seccompProfile", "appArmorProfile")


def gained(altered: Altered) -> Iterator[str]:
    ref, before, after, fields = altered
    if pod_template(as_workload(after)):
        if before is None or not all(_HARMLESS.search(field.path) for field in fields):
            yield from _of_pods(before and as_workload(before), as_workload(after))
    elif ref[:2] == ("", "Namespace"):
        old, new = (labels_of(each).get(_ENFORCE) for each in (before, after))
        if _STRICTNESS.get(str(new), 0) < _STRICTNESS.get(str(old), 0) or new == "privileged" != old:
            yield f"Pod Security level {move(old, new)}"
    else:
        yield from exposure.opened(altered)


def _of_pods(before: Manifest | None, after: Manifest) -> Iterator[str]:
    had = set(_granted(before)) if before else set()
    had |= {each.replace(" writes the host's ", " reads the host's ") for each in had}
    yield from (each for each in _granted(after) if each not in had)
    if before is None:
        return
    for old, new in successors(before, after):
        now = set(_guards(after, new))
        lost = [guard for guard in _guards(before, old) if guard not in now]
        lost = [guard for guard in lost if not (guard.startswith(_DROPS) and f"{_DROPS}ALL" in now)]
        yield from (f"container {new.get('name')} no longer {guard}" for guard in lost)


def _granted(workload: Manifest) -> Iterator[str]:
    spec = dig(pod_template(workload), "spec")
    yield from (f"uses {field}" for field in ("hostNetwork", "hostPID", "hostIPC") if dig(spec, field))
    yield from (f"sets the sysctl {each.get('name')}" for each in entries(spec, "securityContext", "sysctls"))
    paths = {str(each.get("name")): dig(each, "hostPath", "path") for each in entries(spec, "volumes")}
    for container in containers(workload):
        yield from (f"container {container.get('name')} {each}" for each in _granted_to(container, workload, paths))


def _granted_to(container: Manifest, workload: Manifest, host_paths: dict[str, Any]) -> Iterator[str]:
    context = _context(workload, container)
    if context.get("privileged"):
        yield "is privileged"
    if context.get("allowPrivilegeEscalation"):
        yield "may escalate its privileges"
    if context.get("runAsUser") == 0:
        yield "runs as root"
    if context.get("procMount") == "Unmasked":
        yield "sees all of /proc"
    if dig(context, "windowsOptions", "hostProcess"):
        yield "is a host process"
    yield from (f"has an Unconfined {name}" for name in _PROFILES if dig(context, name, "type") == "Unconfined")
    yield from (f"has the capability {name}" for name in texts_at(context, "capabilities", "add"))
    yield from (f"binds host port {port['hostPort']}" for port in entries(container, "ports") if port.get("hostPort"))
    for mount in entries(container, "volumeMounts"):
        if path := host_paths.get(str(mount.get("name"))):
            yield f"{'reads' if mount.get('readOnly') else 'writes'} the host's {path}"
        if mount.get("mountPropagation") == "Bidirectional":
            yield f"propagates mounts under {mount.get('mountPath')} to the host"


def _guards(workload: Manifest, container: Manifest) -> Iterator[str]:
    """Yields the restrictions that a container is under, each to follow the words "no longer"."""
    context = _context(workload, container)
    if context.get("runAsNonRoot") or context.get("runAsUser"):
        yield "has to run as a user other than root"
    if context.get("readOnlyRootFilesystem"):
        yield "has a read-only root filesystem"
    if context.get("allowPrivilegeEscalation") is False:
        yield "forbids privilege escalation"
    yield from (
        f"is held to its {name}" for name in _PROFILES if dig(context, name, "type") not in (None, "Unconfined")
    )
    yield from (_DROPS + name for name in texts_at(context, "capabilities", "drop"))
    spec = dig(pod_template(workload), "spec")
    if dig(spec, "hostUsers") is False:
        yield "has a user namespace of its own"
    if dig(spec, "automountServiceAccountToken") is False:
        yield "goes without its service account's credentials"


def _context(workload: Manifest, container: Manifest) -> Manifest:
    """Returns the container's security context, over its pod's."""
    layers = dig(pod_template(workload), "spec", "securityContext"), container.get("securityContext")
    return {key: value for layer in layers if isinstance(layer, dict) for key, value in layer.items()}
