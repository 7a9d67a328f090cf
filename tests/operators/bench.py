"""Runs a vendor's real operator against a sandbox, and collects what it writes for one resource."""

from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from planner.cluster.reads import look_up
from planner.engine.facts import facts_from
from planner.kube.objects import Address, Ref, uid_of
from planner.render.cluster_settings import FACT_SOURCES
from planner.render.render import render
from tests.render.helpers import request_for
from tests.support.admin import install_crds, put, remove, wait_for_crds
from tests.support.manifests import open_crd, thing

# Modules use these, and neither operator installs them unless asked to.
_OTHERS_KINDS = {"cert-manager.io": ("Certificate", "Issuer"), "monitoring.coreos.com": ("ServiceMonitor",)}
# A namespace takes seconds to delete, so each stays for the next case, and is not compared.
_NOT_COMPARED = ("events", "leases", "namespaces", "containerstoragemodules", "csiscaleoperators")


@dataclass(frozen=True)
class Case:
    name: str
    resource: dict
    given: tuple = ()  # Secrets and override ConfigMaps, which both the operator and planner get.
    version: str | None = None  # For a resource that has no field for it.

    @property
    def namespace(self):
        return self.resource["metadata"]["namespace"]

    def request(self):
        return request_for(self.resource, *self.given, version=self.version)


class Bench:
    """One tag of an operator, with its CRDs in a sandbox. `vendor` is a `Dell` or an `Ibm`."""

    def __init__(self, vendor, sandbox, programs):
        self.vendor, self.sandbox, self.programs, self.cluster = vendor, sandbox, programs, sandbox.cluster
        self._runs, self._user = count(), None
        put(self.cluster, *(open_crd(group, kind) for group, kinds in _OTHERS_KINDS.items() for kind in kinds))
        install_crds(sandbox, vendor.crds)

    def rendered(self, case):
        """Returns planner's release for this cluster as it is now."""
        request = case.request()
        lookups = [*FACT_SOURCES, *request.lookups]
        return render(request, facts_from(self.cluster, request, lookups, look_up(self.cluster, lookups), None))

    def prepare(self, case):
        """Creates the case's own objects, and a dummy for each Secret and ConfigMap that planner says is needed."""
        put(self.cluster, thing("v1", "Namespace", case.namespace), *case.given)
        release = self.rendered(case)
        put(self.cluster, *(each for each in release.objects if each["kind"] == "Namespace"))
        dummies = [
            _dummy(needed)
            for needed in release.prerequisites
            if needed.address.api_version == "v1" and not self.cluster.get(needed.address)
        ]
        put(self.cluster, *dummies)
        return [*case.given, *dummies]

    @contextmanager
    def operator_for(self, case):
        """Creates the resource, and enters the block once the operator has written everything.

        Each case has a process of its own, since both operators keep state between resources.
        """
        name = self._user = f"operator-{next(self._runs)}"
        self.cluster.create(case.resource)  # Samples have empty keys, which only a plain create drops.
        self.vendor.start(self.programs, name, self.sandbox.kubeconfig_for(name, ["system:masters"]), case)
        try:
            self.programs.wait_for(lambda: self.vendor.is_done(self.cluster, case, self.programs.log(name)), 60)
            yield
        except AssertionError as error:
            raise AssertionError(f"{case.name}: {error}\n{self.programs.log(name)[-3000:]}") from None
        finally:
            self.programs.stop(name)

    def written(self):
        """Returns the objects that the latest operator process has written, as they are now."""
        kinds = {resource.plural: resource for resource in self.cluster.resources()}
        addresses = {
            Address(kind.api_version, kind.kind, entry.namespace if kind.namespaced else "", entry.name)
            for entry in self.sandbox.writes(user=self._user)
            if entry.resource not in _NOT_COMPARED and entry.name and entry.verb != "delete"
            for kind in [kinds[entry.resource]]
        }
        return [found for address in sorted(addresses) if (found := self.cluster.get(address))]

    def both(self, case):
        """Returns the operator's objects and planner's, each with the API server's defaults."""
        prepared = self.prepare(case)
        release = self.rendered(case)
        try:
            with self.operator_for(case):
                pass
        finally:
            theirs = [each for each in self.written() if Ref.of(each) not in map(Ref.of, prepared)]
            self.discard(case, *prepared, *theirs)
        return theirs, self.with_defaults(release, case)

    def with_defaults(self, release, case):
        given = set(map(Ref.of, case.given))
        own = [each for each in release.objects if Ref.of(each) not in given and each["kind"] != "Namespace"]
        return self.cluster.map(lambda manifest: self.cluster.create(manifest, dry_run=True), own)

    def discard(self, case, *objects):
        address = Address.of(case.resource)
        if live := self.cluster.get(address):
            self.cluster.patch(address, {"metadata": {"finalizers": None}})
            self.cluster.delete(address, uid=uid_of(live))
        remove(self.cluster, *objects)
        wait_for_crds(self.sandbox)


def _dummy(needed):
    address, data = needed.address, dict.fromkeys(needed.keys or ["any"], "dummy")
    content = {"stringData": data} if address.kind == "Secret" else {"data": data}
    return thing("v1", address.kind, address.name, namespace=address.namespace, **content)
