"""A DaemonSet, node by node."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from planner.health.canary import pool_of
from planner.health.csi import PendingAttachment, pending_attachment_of, registered_drivers
from planner.health.pod_events import described, last_seen, newest
from planner.health.pods import is_available, is_ready, pod_symptom
from planner.health.related import RelatedObjects
from planner.health.revisions import REVISION_LABEL, current_revision
from planner.health.verdict import Origin, Severity, Symptom, Verdict, ready, staged, waiting
from planner.kube.conditions import conditions, is_observed, moment
from planner.kube.node_rollout import has_digest
from planner.kube.objects import Manifest, annotations_of, dig, is_deleting, labels_of, name_of, uid_of
from planner.kube.placement import Fit, Passing, daemon_fit, is_alive, node_of, passing_state, zone_of
from planner.kube.strategy import is_held, is_on_delete
from planner.wording import counted, listed

# A plugin registers within seconds of being Ready. After this long, its absence is an error.
_REGISTERING = 30.0
# The controller tries again at ever longer intervals, so its latest refusal may be minutes old.
_RECENT_REFUSAL = 600.0


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeState:
    """A node that has one of the DaemonSet's pods, or should."""

    name: str
    zone: str = ""
    pool: str = ""
    alive: bool = True
    passing: Passing | None = None
    blocked_by_taint: bool = False  # A taint would keep a new pod away, so the old one must not be deleted.
    pod: Manifest | None = None  # None when there is none, or it is terminating.
    updated: bool = False
    ready: bool = False
    available: bool = False  # For an updated CSI plugin: and registered.
    volumes: int = 0  # Those that are attached.
    pending_attachment: PendingAttachment | None = None
    symptom: Symptom | None = None

    @property
    def is_old(self) -> bool:
        return self.pod is not None and not self.updated

    @property
    def is_done(self) -> bool:
        return self.updated and self.symptom is None

    def blaming(self, message: str, since: float = 0) -> Symptom:
        """Returns a symptom for trouble that the node's pod causes, though it is Ready."""
        return Symptom(key=message, message=message, since=since, cause=Origin.WORKLOAD, node=self.name, pod=self.pod)


# By node: all that a state was worked out from, and that state. It saves a rollout most of each look.
Memo = dict[str, tuple[tuple[object, ...], NodeState]]


def node_states(
    daemonset: Manifest,
    related: RelatedObjects,
    revision: str | None,
    memo: Memo | None = None,
    canary_by: tuple[str, ...] = (),
) -> list[NodeState]:
    """One state for each node, by name. A pod is updated if it has the given revision."""
    pods: dict[str, list[Manifest]] = defaultdict(list)
    for pod in related.pods:
        pods[node_of(pod)].append(pod)
    attachments: dict[str, list[Manifest]] = defaultdict(list)
    for attachment in related.attachments:
        attachments[attachment["spec"]["nodeName"]].append(attachment)

    pod_spec = dig(daemonset, "spec", "template", "spec", default={})
    version = (dig(daemonset, "metadata", "uid"), dig(daemonset, "metadata", "generation"), revision, related.driver)
    states = []
    for name, node in sorted((related.nodes or {}).items()):
        basis = (version, node, pods.get(name), attachments.get(name), related.csi_nodes.get(name))
        if memo and name in memo and memo[name][0] == basis:
            states.append(memo[name][1])
            continue
        fit = daemon_fit(pod_spec, node)
        if fit is Fit.WANTED or (fit is Fit.TOLERATED and name in pods):
            on_it = pods.get(name, []), attachments.get(name, [])
            states.append(state := _state(daemonset, node, fit, *on_it, related, revision, canary_by))
            # Time alone cannot change such a state.
            if memo is not None and state.symptom is None and state.pending_attachment is None:
                memo[name] = basis, state
    return states


def _state(
    daemonset: Manifest,
    node: Manifest,
    fit: Fit,
    pods: list[Manifest],
    attachments: list[Manifest],
    related: RelatedObjects,
    revision: str | None,
    canary_by: tuple[str, ...],
) -> NodeState:
    name, alive = name_of(node), is_alive(node)
    min_ready = dig(daemonset, "spec", "minReadySeconds", default=0)
    # With maxSurge a node has two pods for a while, and is updated only once the old one has left.
    staying = [pod for pod in pods if not is_deleting(pod)]
    pod = max(staying, key=lambda pod: not _is_updated(pod, daemonset, revision), default=None)
    updated = pod is not None and _is_updated(pod, daemonset, revision)
    available = pod is not None and alive and is_available(pod, min_ready, related.now)

    symptom = pod_symptom(pod or pods[0], related, min_ready) if pods else _no_pod(daemonset, name, alive, related)
    if pod is not None and updated and available and is_unregistered(name, related):
        available, symptom = False, symptom or unregistered_symptom(pod, related, "is not in the node's CSINode")

    pending = [
        pending_attachment
        for attachment in attachments
        if (pending_attachment := pending_attachment_of(attachment, related.now))
    ]
    return NodeState(
        name=name,
        zone=zone_of(node),
        pool=pool_of(node, canary_by),
        alive=alive,
        passing=passing_state(node),
        blocked_by_taint=alive and fit is Fit.TOLERATED,
        pod=pod,
        updated=updated,
        ready=pod is not None and is_ready(pod),
        available=available,
        volumes=len(attachments),
        pending_attachment=min(pending, key=lambda pending_attachment: pending_attachment.since, default=None),
        symptom=symptom,
    )


def _no_pod(daemonset: Manifest, node: str, alive: bool, related: RelatedObjects) -> Symptom:
    if not alive:
        return Symptom(key=node, message=f"{node} is NotReady and has no pod", since=related.now, node=node)
    symptom = Symptom(key=node, message=f"{node} has no pod yet", since=related.now, cause=Origin.WORKLOAD, node=node)
    refusal = newest(related.events.get(dig(daemonset, "metadata", "uid"), ()), ("FailedCreate",))
    if refusal is None or related.now - moment(last_seen(refusal), 0) > _RECENT_REFUSAL:
        return symptom
    return replace(symptom, message=f"{node} has no pod: {described(refusal)}", severity=Severity.ERROR)


def unregistered_symptom(pod: Manifest, related: RelatedObjects, how: str) -> Symptom:
    since = moment(conditions(pod)["Ready"].get("lastTransitionTime"), related.now)
    return Symptom(
        key=uid_of(pod),
        message=f"pod {name_of(pod)} on {node_of(pod)}: Ready, but {related.driver} {how}",
        since=since,
        severity=Severity.ERROR if related.now - since > _REGISTERING else Severity.PENDING,
        cause=Origin.WORKLOAD,
        node=node_of(pod),
        pod=pod,
    )


def _is_updated(pod: Manifest, daemonset: Manifest, revision: str | None) -> bool:
    """As the controller judges. A Kubernetes upgrade can give the same template a new hash, but no new generation."""
    labels, generation = labels_of(pod), annotations_of(daemonset).get("deprecated.daemonset.template.generation")
    is_same_generation = generation is not None and labels.get("pod-template-generation") == generation
    return revision is not None and (labels.get(REVISION_LABEL) == revision or is_same_generation)


def is_awaited(state: NodeState, now: float, timeout: float) -> bool:
    """Whether the node cannot have a new pod only because it is leaving the cluster, or has just joined it."""
    if state.passing is None or (state.alive and not (state.blocked_by_taint and state.is_old)):
        return False
    return state.passing.since is None or now - state.passing.since < timeout


def is_unregistered(node: str, related: RelatedObjects) -> bool:
    csi_node = related.csi_nodes.get(node)
    return related.driver is not None and csi_node is not None and related.driver not in registered_drivers(csi_node)


def placed_states(
    daemonset: Manifest, related: RelatedObjects, revision: str | None, canary_by: tuple[str, ...] = ()
) -> list[NodeState]:
    return as_placed(node_states(daemonset, related, revision, None, canary_by), daemonset, related)


def as_placed(
    states: list[NodeState], daemonset: Manifest, related: RelatedObjects, had_pods: Collection[str] = ()
) -> list[NodeState]:
    """Returns the states less empty nodes that the controller does not want: OpenShift's heeds a project's selector."""
    if all(state.pod or state.name in had_pods for state in states):
        return states
    occupied = {node_of(pod) for pod in related.pods}
    placed = [state for state in states if state.name in occupied or state.name in had_pods]
    wanted = dig(daemonset, "status", "desiredNumberScheduled", default=0)
    is_full = is_observed(daemonset) and wanted <= sum(state.alive and not state.blocked_by_taint for state in placed)
    return placed if is_full else states


def failing_alone(
    placed: Sequence[NodeState], related: RelatedObjects, wanted: str | None, *, is_rolling: bool
) -> frozenset[str]:
    """Returns the nodes where an old pod fails that is healthy elsewhere. If it is so nowhere, the pod is to blame."""
    states = [state for state in placed if state.alive]
    healthy = [state for state in states if state.ready and not is_unregistered(state.name, related)]
    good = {labels_of(state.pod).get(REVISION_LABEL) for state in healthy if state.symptom is None} - {wanted}
    # In the middle of a rollout, a node with no pod is one whose pod is being replaced.
    comparable = {s.name for s in states if (labels_of(s.pod).get(REVISION_LABEL) in good if s.pod else not is_rolling)}
    return frozenset(comparable - {state.name for state in healthy})


def daemonset_health(daemonset: Manifest, related: RelatedObjects) -> Verdict:
    if not is_observed(daemonset):
        return waiting("the controller has not seen the change yet")
    revision = current_revision(daemonset, related)
    if related.nodes is None or revision is None:
        return _by_counts(daemonset, related, revision)

    states = placed_states(daemonset, related, revision)
    if not states:
        return ready("it matches no node")
    done = sum(state.is_done for state in states)
    old = [state.name for state in states if state.is_old and state.alive]
    # An old pod's trouble counts only where no controller is about to replace it.
    resting = is_on_delete(daemonset)
    symptoms = tuple(
        state.symptom for state in states if state.symptom and (resting or not (state.is_old and state.alive))
    )
    summary = f"{done} of {counted(len(states), 'node')} updated and available"
    if is_held(daemonset):
        return waiting(f"{summary}; planner holds the rest", symptoms, done)
    if old and resting and has_digest(daemonset):
        return staged(f"it is gated, and waits for its NodeRollout to restart {listed(old)}", symptoms, done)
    if old and resting:
        return staged(f"it declares OnDelete; still to restart: {listed(old)}", symptoms, done)
    return ready(summary) if done == len(states) else waiting(summary, symptoms, done)


def _by_counts(daemonset: Manifest, related: RelatedObjects, revision: str | None) -> Verdict:
    status = daemonset.get("status", {})
    wanted = status.get("desiredNumberScheduled", 0)
    done = min(status.get("updatedNumberScheduled", 0), status.get("numberAvailable", 0))
    new_pods = [pod for pod in related.pods if labels_of(pod).get(REVISION_LABEL) == revision]
    symptoms = tuple(symptom for pod in new_pods if (symptom := pod_symptom(pod, related)))
    summary = f"{done} of {counted(wanted, 'node')} updated and available"
    return (
        ready(summary)
        if done >= wanted and not symptoms and not is_held(daemonset)
        else waiting(summary, symptoms, done)
    )
