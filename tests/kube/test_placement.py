import pytest

from planner.kube.placement import Fit, can_schedule, daemon_fit, node_of
from planner.kube.selectors import selector_text, selects
from tests.health.objects import node


def affinity(*terms):
    return {
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [*terms]}}
        }
    }


def term(key, operator, *values, field="matchExpressions"):
    return {field: [{"key": key, "operator": operator, "values": [*values]}]}


def taint(effect, key="special"):
    return [{"key": key, "value": "yes", "effect": effect}]


def tolerating(**toleration):
    return {"tolerations": [toleration]}


NO_NETWORK = taint("NoSchedule", "node.kubernetes.io/network-unavailable")
RANKED = [{"key": "rank", "value": "5", "effect": "NoExecute"}]
FITS = {
    "anywhere": ({}, [], Fit.WANTED),
    "selector": ({"nodeSelector": {"disk": "ssd"}}, [], Fit.WANTED),
    "selector misses": ({"nodeSelector": {"disk": "hdd"}}, [], Fit.UNWANTED),
    "another node by name": ({"nodeName": "b"}, [], Fit.UNWANTED),
    "any term will do": (affinity(term("disk", "In", "hdd"), term("cores", "Gt", "4")), [], Fit.WANTED),
    "Lt": (affinity(term("cores", "Lt", "8")), [], Fit.UNWANTED),
    "Gt of text": (affinity(term("disk", "Gt", "1")), [], Fit.UNWANTED),
    "NotIn of an absent label": (affinity(term("gpu", "NotIn", "a")), [], Fit.WANTED),
    "DoesNotExist": (affinity(term("disk", "DoesNotExist")), [], Fit.UNWANTED),
    "an empty term matches nothing": (affinity({}), [], Fit.UNWANTED),
    "by field": (affinity(term("metadata.name", "In", "a", field="matchFields")), [], Fit.WANTED),
    "NoSchedule": ({}, taint("NoSchedule"), Fit.TOLERATED),
    "NoExecute": ({}, taint("NoExecute"), Fit.UNWANTED),
    "PreferNoSchedule": ({}, taint("PreferNoSchedule"), Fit.WANTED),
    "tolerates all": (tolerating(operator="Exists"), taint("NoExecute"), Fit.WANTED),
    "tolerates by value": (tolerating(key="special", value="yes"), taint("NoExecute"), Fit.WANTED),
    "another value": (tolerating(key="special", value="no"), taint("NoExecute"), Fit.UNWANTED),
    "another effect": (tolerating(operator="Exists", effect="NoSchedule"), taint("NoExecute"), Fit.UNWANTED),
    "cordoned": ({}, taint("NoSchedule", "node.kubernetes.io/unschedulable"), Fit.WANTED),
    "no network": ({}, NO_NETWORK, Fit.TOLERATED),
    "no network, none needed": ({"hostNetwork": True}, NO_NETWORK, Fit.WANTED),
    "no network, and evicting": ({"hostNetwork": True}, [NO_NETWORK[0] | {"effect": "NoExecute"}], Fit.UNWANTED),
    "tolerates greater values": (tolerating(key="rank", operator="Gt", value="4"), RANKED, Fit.WANTED),
    "an equal value is not less": (tolerating(key="rank", operator="Lt", value="5"), RANKED, Fit.UNWANTED),
}


@pytest.mark.parametrize(("pod_spec", "taints", "expected"), FITS.values(), ids=FITS)
def test_daemon_fit(pod_spec, taints, expected):
    assert daemon_fit(pod_spec, node("a", taints=taints, disk="ssd", cores="8")) is expected


def test_an_ordinary_pod_needs_an_open_node():
    cordoned = node("a") | {"spec": {"unschedulable": True}}
    nodes = [node("a"), cordoned, node("a", alive=False), node("a", taints=taint("NoSchedule"))]
    assert [can_schedule({}, each) for each in nodes] == [True, False, False, False]


def test_an_unbound_pod_belongs_to_the_node_in_its_affinity():
    assert node_of({"spec": affinity(term("metadata.name", "In", "a", field="matchFields"))}) == "a"
    assert node_of({"spec": {}}) == ""


def test_selectors():
    selector = {"matchLabels": {"app": "x"}, **term("tier", "NotIn", "a", "b")}
    assert selector_text(selector) == "app=x,tier notin (a,b)"
    assert [selects(each, {"app": "x"}) for each in (selector, {}, None)] == [True, True, False]
    assert not selects(selector, {"app": "x", "tier": "b"})
