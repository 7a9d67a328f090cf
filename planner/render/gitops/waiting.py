"""Which of a release's workloads an object waits for, before Argo CD or Flux calls it healthy."""

import re
from collections.abc import Iterator, Sequence

from planner.kube.objects import Manifest, Ref, dig, entries, labels_of, name_of, texts_at
from planner.kube.order import is_binding
from planner.kube.pods import is_rolling, is_workload, pod_template
from planner.kube.references import CLAIM, account_of, accounts_of, needs_of, scale_target
from planner.kube.scope import definitions, is_built_in
from planner.kube.selectors import selects
from planner.kube.volumes import is_default_class


class AwaitedWorkloads:
    def __init__(self, objects: Sequence[Manifest], workloads: Sequence[Manifest]) -> None:
        """`workloads` are in the order in which they are applied."""
        self._objects = {Ref.of(manifest): manifest for manifest in objects}
        self._crds = definitions(objects)
        self._workloads = [manifest for manifest in workloads if is_workload(Ref.of(manifest))] or workloads
        self._status_writers = dict(reversed(list(self._granted_statuses())))

    def of(self, manifest: Manifest) -> list[Manifest]:
        """Returns the workloads that must not come after the object."""
        ref, first, last = Ref.of(manifest), self._workloads[:1], self._workloads[-1:]
        if (target := scale_target(manifest)) and target in self._objects and is_workload(target):
            return [self._objects[target]]
        if ref[:2] == CLAIM:
            mounting = [workload for workload in self._workloads if _mounts(workload, ref)]
            return [*mounting[:1]] or [*last] * self._has_own_class(manifest)
        # A controller's rights may come from elsewhere, so one of these two is never left ahead of all workloads.
        if ref[:2] == ("networking.k8s.io", "Ingress"):
            return self._controller(ref.group, "ingresses") or [*last]
        if ref[:2] == ("", "Service") and dig(manifest, "spec", "type") == "LoadBalancer":
            # Pods may need its cluster IP, so it comes no later than it must.
            return [*first, *self._controller("", "services"), *self._backends(manifest)[:1]]
        if is_built_in(ref.group):
            return []
        crd = self._crds.get((ref.group, ref.kind))
        plural = dig(crd, "spec", "names", "plural") or _plural(ref.kind)
        return self._controller(ref.group, str(plural)) or [*first] * _reports_status(crd)

    def _controller(self, group: str, plural: str) -> list[Manifest]:
        return [found] if (found := self._status_writers.get((group, f"{plural}/status"))) else []

    def _granted_statuses(self) -> Iterator[tuple[tuple[str, str], Manifest]]:
        """Yields each group and resource that a workload's account may write, with that workload."""
        bindings = [(accounts_of(each), each) for ref, each in self._objects.items() if is_binding(ref)]
        for workload in (each for each in self._workloads if is_rolling(Ref.of(each))):
            account = account_of(workload)
            roles = (need.target for accounts, each in bindings if account in accounts for need in needs_of(each))
            for rule in (rule for role in roles for rule in entries(self._objects.get(role), "rules")):
                if not {"update", "patch", "*"}.isdisjoint(texts_at(rule, "verbs")):
                    for group in texts_at(rule, "apiGroups"):
                        yield from (((group, resource), workload) for resource in texts_at(rule, "resources"))

    def _backends(self, service: Manifest) -> list[Manifest]:
        selector, namespace = dig(service, "spec", "selector"), Ref.of(service).namespace
        nearby = (each for each in self._workloads if Ref.of(each).namespace == namespace)
        if not (selector and isinstance(selector, dict)):
            return []
        return [each for each in nearby if selects({"matchLabels": selector}, labels_of(pod_template(each)))]

    def _has_own_class(self, claim: Manifest) -> bool:
        """Whether the release has the claim's StorageClass, and so may well have the provisioner that binds it."""
        named = dig(claim, "spec", "storageClassName")
        classes = (each for ref, each in self._objects.items() if ref.kind == "StorageClass")
        return any(is_default_class(each) if named is None else name_of(each) == named for each in classes)


def _mounts(workload: Manifest, claim: Ref) -> bool:
    """A StatefulSet also mounts a claim that was made ahead, under the name that it would give its own."""
    ref = Ref.of(workload)
    volumes = entries(pod_template(workload), "spec", "volumes")
    templates = entries(workload, "spec", "volumeClaimTemplates")
    stems = (re.escape(f"{dig(template, 'metadata', 'name')}-{ref.name}") for template in templates)
    return ref.namespace == claim.namespace and (
        any(dig(volume, "persistentVolumeClaim", "claimName") == claim.name for volume in volumes)
        or any(re.fullmatch(f"{stem}-[0-9]+", claim.name) for stem in stems)
    )


def _reports_status(crd: Manifest | None) -> bool:
    """Returns whether the CRD has a status subresource, so that its resources wait for the release's controller."""
    return any(dig(version, "subresources", "status") is not None for version in entries(crd, "spec", "versions"))


def _plural(kind: str) -> str:
    name = re.sub("(?<=[^aeiou])y$", "ie", kind.lower())
    return name + ("es" if name.endswith("s") else "s")
