"""Admission policies and webhooks that accept a workload and then deny its pods.

A rollout would find that out only after it had deleted a pod, which nothing could then replace.
"""

import re
from collections.abc import Iterator

from planner.cluster.client import Cluster, Query
from planner.cluster.errors import ApiError, WebhookUnavailable
from planner.cluster.reads import WIDTH, try_list
from planner.diff.change import Action, Comparison
from planner.findings import Blocker, Finding, Notice
from planner.kube.objects import dig, labels_of, namespace_ref
from planner.kube.order import WEBHOOK_KINDS
from planner.kube.pods import pod_template
from planner.kube.trial_pod import REQUIRED_OBJECTS, trial_pod
from planner.plan.plan import Plan
from planner.plan.steps import Mode, RunHook
from planner.reasons import Reason

# Other refusals say nothing of the controller's pod: they come from our own rights, or a quota that the old pod fills.
_DENIAL = re.compile(r"""(admission webhook "[^"]+"|ValidatingAdmissionPolicy '.+?') denied .*""", re.DOTALL)
_POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
# For more workloads than this, it pays to ask first whether the cluster has any policy or webhook.
_FEW_WORKLOADS = 8


def check(plan: Plan, cluster: Cluster | None) -> Iterator[Finding]:
    workloads = _starting_pods(plan)
    if cluster is None or (len(workloads) > _FEW_WORKLOADS and not _may_have_policies(cluster)):
        return
    answers = cluster.map(lambda comparison: _try(comparison, plan, cluster), workloads, width=WIDTH)
    yield from filter(None, answers)


def _starting_pods(plan: Plan) -> list[Comparison]:
    """Returns the workloads for which the plan starts new pods. A bare Pod has had a dry run of its own."""
    starting = {
        step.ref
        for step in plan.steps()
        if isinstance(step, RunHook)
        or step.action in (Action.CREATE, Action.REPLACE)
        or (step.rollout and step.rollout.mode is not Mode.STAGED)
    }
    return [
        each
        for each in (*plan.diff.comparisons, *plan.diff.hooks)
        if each.ref in starting and each.ref.kind != "Pod" and pod_template(each.desired) and not each.rejection
        if not plan.diff.is_missing(namespace_ref(each.ref.namespace))
    ]


def _may_have_policies(cluster: Cluster) -> bool:
    resources = (cluster.preferred("admissionregistration.k8s.io", kind) for kind in (*WEBHOOK_KINDS, _POLICY_KINDS[1]))
    queries = [Query(resource.api_version, resource.kind) for resource in resources if resource]
    return any(found != [] for found in cluster.map(lambda each: try_list(cluster, each, metadata_only=True), queries))


def _try(comparison: Comparison, plan: Plan, cluster: Cluster) -> Finding | None:
    ref, left_out = comparison.ref, _yet_to_be_created(comparison, plan)
    try:
        cluster.create(trial_pod(comparison.after, without=left_out), dry_run=True)
    except WebhookUnavailable as error:
        # A new workload can wait for the webhook at no cost, and the webhook's own pods may be part of this plan.
        denial = error.message if comparison.live else None
    except ApiError as error:
        denial = found[0] if (found := _DENIAL.search(error.message)) else None
    else:
        return None
    if denial is None:
        return None
    problem = f"admission denies a trial pod of {ref}: {denial}"
    if doubt := _doubt(comparison, plan, denial, left_out):
        return Notice(Reason.ADMISSION_DENIES_PODS, f"{problem}. The real pods may pass, since {doubt}")
    if plan.basis.intent.is_restore:  # To put the earlier template back is still better than not to begin.
        return Notice(Reason.ADMISSION_DENIES_PODS, problem)
    remedy = "Change the pods or the policy. Accept this only if the policy treats the workload's controller otherwise"
    return Blocker(Reason.ADMISSION_DENIES_PODS, f"{problem}. {remedy}", f"admission:{ref.id}", ref)


def _yet_to_be_created(comparison: Comparison, plan: Plan) -> list[str]:
    """Returns the fields of the pod that name an object which this plan creates."""
    spec = dig(pod_template(comparison.after), "spec")
    new = {c.ref.id for c in (*plan.diff.comparisons, *plan.diff.hooks) if c.live is None}
    return [field for field, kind in REQUIRED_OBJECTS.items() if f"{kind}/{dig(spec, field)}" in new]


def _doubt(comparison: Comparison, plan: Plan, denial: str, left_out: list[str]) -> str | None:
    """Returns what the plan changes, ahead of the pods, that may lift the denial."""
    for each in plan.diff.changing:
        if each.ref.kind in _POLICY_KINDS and f"'{each.ref.name}'" in denial:
            return f"the plan changes {each.ref} first"
        is_own_namespace = each.ref == namespace_ref(comparison.ref.namespace)
        if is_own_namespace and labels_of(each.after) != labels_of(each.live):
            return f"the plan changes the labels of {each.ref} first"
    # Where running pods are at stake, the denial stands even so.
    if left_out and comparison.live is None:
        return f"the trial lacks its {REQUIRED_OBJECTS[left_out[0]]}, which the plan creates"
    return None
