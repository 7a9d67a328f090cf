"""Claims, Services, CRDs and APIServices."""

from planner.health.scene import Scene
from planner.health.verdict import Sign, Verdict, conditions, explain, holds, moment, ready, waiting
from planner.model import Manifest, State, annotations_of, dig, name_of


def claim_health(claim: Manifest, scene: Scene) -> Verdict:
    phase = dig(claim, "status", "phase", default="Pending")
    if phase == "Bound":
        return ready(f"bound to {dig(claim, 'spec', 'volumeName')}")
    if phase == "Lost":
        return Verdict(State.FAILED, "its volume is lost")
    wanted = dig(claim, "spec", "storageClassName")
    is_lazy = any(
        name_of(storage_class) == wanted and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        for storage_class in scene.storage_classes
    )
    if is_lazy and "volume.kubernetes.io/selected-node" not in annotations_of(claim):
        return ready("it will be bound when a pod first uses it")
    return waiting(f"no volume yet from StorageClass {wanted}" if wanted else "no volume yet, and no StorageClass")


def service_health(service: Manifest, scene: Scene) -> Verdict:
    if dig(service, "spec", "type") != "LoadBalancer":
        return ready("exists")
    has_address = dig(service, "status", "loadBalancer", "ingress")
    return ready("has an external address") if has_address else waiting("its load balancer has no address yet")


def crd_health(crd: Manifest, scene: Scene) -> Verdict:
    found = conditions(crd)
    names = found.get("NamesAccepted")
    if names and names.get("status") == "False":
        since = moment(names.get("lastTransitionTime"), scene.now)
        return waiting("not established", (Sign(key="names", message=explain(names), since=since, bad=True),))
    return ready("established") if holds(found.get("Established")) else waiting("not established yet")


def api_service_health(api_service: Manifest, scene: Scene) -> Verdict:
    available = conditions(api_service).get("Available")
    if holds(available):
        return ready("available")
    return waiting(f"not available yet: {explain(available)}" if available else "not available yet")
