"""The NodeRollout, which asks planner's controller to replace a DaemonSet's pods, and the Role that lets it."""

from collections.abc import Iterable

from planner.kube.objects import Address, Manifest, Ref, annotations_of, dig, stub

GROUP = "planner.dev"
API_VERSION = f"{GROUP}/v1"
KIND = "NodeRollout"
PLURAL = "noderollouts"

# An annotation on a gated DaemonSet. Until it equals `spec.templateDigest`, only one of the two has been applied.
TEMPLATE_DIGEST = "planner.dev/template-digest"

# Each release's RoleBinding names this account, so it is the same in every cluster.
CONTROLLER_ACCOUNT = Ref("", "ServiceAccount", "planner-system", "planner-controller")

# All that the controller may write in a release's namespace: it deletes old pods, and runs the volume check.
ROLE_RULES: tuple[Manifest, ...] = (
    {"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]},
    {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create", "delete"]},
)
ROLE_PREFIX = "planner-rollout-"  # With a DaemonSet's name, it names that Role and its RoleBinding.
RBAC = "rbac.authorization.k8s.io"


def is_node_rollout(ref: Ref) -> bool:
    return (ref.group, ref.kind) == (GROUP, KIND)


def daemonset_of(rollout: Manifest) -> Ref:
    return Ref("apps", "DaemonSet", Ref.of(rollout).namespace, dig(rollout, "spec", "daemonSet", default=""))


def acting(rollouts: list[Manifest]) -> Manifest:
    """Returns the one of a DaemonSet's live NodeRollouts that acts: the oldest."""
    return min(rollouts, key=lambda each: (each["metadata"]["creationTimestamp"], each["metadata"]["name"]))


def role_and_binding(daemonset: Ref) -> list[Manifest]:
    name = ROLE_PREFIX + daemonset.name
    role = stub(Address(f"{RBAC}/v1", "Role", daemonset.namespace, name))
    binding = stub(Address(f"{RBAC}/v1", "RoleBinding", daemonset.namespace, name))
    return [
        role | {"rules": [{key: list(values) for key, values in rule.items()} for rule in ROLE_RULES]},
        binding | {"roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name}, "subjects": [controller_subject()]},
    ]


def controller_subject() -> Manifest:
    return {"kind": "ServiceAccount", "name": CONTROLLER_ACCOUNT.name, "namespace": CONTROLLER_ACCOUNT.namespace}


def by_daemonset(objects: Iterable[Manifest]) -> dict[Ref, Manifest]:
    """Returns the NodeRollouts among the objects, by the DaemonSet that each names."""
    return {daemonset_of(each): each for each in objects if each["kind"] == KIND and is_node_rollout(Ref.of(each))}


def has_digest(daemonset: Manifest | None) -> bool:
    """Whether the DaemonSet was rendered with `--gated`."""
    return TEMPLATE_DIGEST in annotations_of(daemonset)
