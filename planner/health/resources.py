"""Claims, Services, CRDs and APIServices."""

from planner.health.related import RelatedObjects
from planner.health.verdict import Health, Severity, Symptom, Verdict, exists, ready, waiting
from planner.kube.conditions import conditions, explain, is_true, moment
from planner.kube.objects import Manifest, annotations_of, dig, name_of


def claim_health(claim: Manifest, related: RelatedObjects) -> Verdict:
    phase = dig(claim, "status", "phase", default="Pending")
    if phase == "Bound":
        return ready(f"bound to {dig(claim, 'spec', 'volumeName')}")
    if phase == "Lost":
        return Verdict(Health.FAILED, "its volume is lost")
    wanted = dig(claim, "spec", "storageClassName")
    is_lazy = any(
        name_of(storage_class) == wanted and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        for storage_class in related.storage_classes
    )
    if is_lazy and "volume.kubernetes.io/selected-node" not in annotations_of(claim):
        return ready("it will be bound when a pod first uses it")
    return waiting(f"no volume yet from StorageClass {wanted}" if wanted else "no volume yet, and no StorageClass")


def service_health(service: Manifest, related: RelatedObjects) -> Verdict:
    if dig(service, "spec", "type") != "LoadBalancer":
        return exists()
    has_address = dig(service, "status", "loadBalancer", "ingress")
    return ready("has an external address") if has_address else waiting("its load balancer has no address yet")


def crd_health(crd: Manifest, related: RelatedObjects) -> Verdict:
    found = conditions(crd)
    names = found.get("NamesAccepted")
    if names and names.get("status") == "False":
        since = moment(names.get("lastTransitionTime"), related.now)
        return waiting(
            "not established", (Symptom(key="names", message=explain(names), since=since, severity=Severity.ERROR),)
        )
    return ready("established") if is_true(found.get("Established")) else waiting("not established yet")


def api_service_health(api_service: Manifest, related: RelatedObjects) -> Verdict:
    available = conditions(api_service).get("Available")
    if is_true(available):
        return ready("available")
    return waiting(f"not available yet: {explain(available)}" if available else "not available yet")
