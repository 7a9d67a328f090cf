"""The scheduler against a model of a cluster, in which the test keeps its own count of what is down."""

import random
from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from planner.health.csi import PendingAttachment
from planner.health.daemonset import NodeState
from planner.rollout.schedule import Limits, to_replace

# By weight. With even odds the cluster falls apart before most rollouts get past their canary.
EVENTS = {"advance": 20, "soak": 4, "mend": 4, "return": 6, "settle": 4, "attach": 2, "break": 1, "die": 1}
EVENTS |= {"join": 0.5, "leave": 0.5}


@dataclass
class Node:
    name: str
    zone: str = ""
    volumes: int = 0
    pod: str | None = "old"
    ready: bool = True
    alive: bool = True
    attaching: bool = False
    replaced: int = 0

    @property
    def is_up(self):
        return self.alive and self.pod is not None and self.ready

    def state(self):
        return NodeState(
            name=self.name,
            zone=self.zone,
            volumes=self.volumes,
            alive=self.alive,
            pod={} if self.pod else None,
            updated=self.pod == "new",
            ready=self.pod is not None and self.ready,  # A dead node's pod says Ready for a while yet.
            available=self.is_up,
            pending_attachment=PendingAttachment("attaching", 0) if self.attaching else None,
        )


class Model:
    def __init__(self, nodes, budget, skipped, chosen, pdb):
        self.nodes = [Node(f"n{number}", *traits) for number, traits in enumerate(nodes)]
        self.budget, self.skipped, self.chosen, self.pdb = budget, skipped, chosen, pdb
        self.proven, self.joined = False, 0

    def happen(self, event, number):
        if event == "join" or not self.nodes:
            self.joined += 1
            self.nodes.append(Node(f"joined{self.joined}", pod=None, ready=False))
            return
        node = self.nodes[number % len(self.nodes)]
        match event:
            case "advance" if node.alive and node.pod != "old":
                node.pod, node.ready = "new", node.pod is not None
            case "break" | "mend":
                node.ready = event == "mend" and node.pod is not None
            case "die" | "return":
                node.alive = event == "return"
            case "attach" | "settle":
                node.attaching = event == "attach"
            case "leave":
                self.nodes.remove(node)
            case "soak":
                self.proven |= any(other.pod == "new" and other.is_up for other in self.nodes)

    def is_wanted(self, node):
        return node.name not in self.skipped and (self.chosen is None or node.name in self.chosen)

    def schedule(self, is_stopped):
        counted = [node for node in self.nodes if node.name not in self.skipped]
        down = sum(not node.is_up for node in counted)
        allowance = None if self.pdb is None else max(self.pdb - sum(not node.is_up for node in self.nodes), 0)
        limits = Limits(budget=self.budget, allowance=allowance, skipped=self.skipped, chosen=self.chosen)
        names = [
            s.name
            for s in to_replace([n.state() for n in self.nodes], limits, proven=self.proven, is_stopped=is_stopped)
        ]
        picked = [node for name in names for node in self.nodes if node.name == name]

        assert all(node.alive and node.pod == "old" and self.is_wanted(node) for node in picked)
        if healthy := [node for node in picked if node.ready]:
            assert not is_stopped
            assert down + len(healthy) <= self.budget
            assert allowance is None or len(healthy) <= allowance
            assert not any(node.attaching for node in healthy)
        if healthy and not self.proven:
            assert len(picked) == 1
            assert not any(node.alive and node.pod != "old" for node in counted), "a second canary"
        for node in picked:
            node.pod, node.ready, node.replaced = None, False, node.replaced + 1
        assert not any(n.alive and n.pod == "old" and not n.ready and self.is_wanted(n) for n in self.nodes)

    def calm_down(self):
        for node in self.nodes:
            node.alive, node.attaching, node.ready, node.pod = True, False, True, node.pod or "new"
        self.proven |= any(node.pod == "new" for node in self.nodes)


NAMES = st.frozensets(st.sampled_from([f"n{number}" for number in range(12)]))


@settings(max_examples=300)
@given(
    nodes=st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3)), min_size=1, max_size=12),
    budget=st.integers(1, 4) | st.integers(1, 12),
    skipped=st.just(frozenset()) | NAMES,
    chosen=st.none() | NAMES,
    pdb=st.none() | st.integers(1, 4),
    seed=st.integers(0, 2**32),
)
def test_the_budget_holds_and_the_rollout_ends(nodes, budget, skipped, chosen, pdb, seed):
    model, dice = Model(nodes, budget, skipped, chosen, pdb), random.Random(seed)
    for event in dice.choices(list(EVENTS), list(EVENTS.values()), k=100):
        model.happen(event, dice.randrange(1000))
        reaction = dice.choice(("run", "run", "stop", "sleep"))
        if reaction != "sleep":
            model.schedule(is_stopped=reaction == "stop")
    for _ in model.nodes:
        model.calm_down()
        model.schedule(is_stopped=False)

    for node in model.nodes:
        assert node.replaced == int(model.is_wanted(node) and not node.name.startswith("joined"))


def picks(nodes, *, proven, **limits):
    states = [node.state() for node in nodes]
    return [state.name for state in to_replace(states, Limits(**limits), proven=proven, is_stopped=False)]


def test_the_canary_has_the_fewest_volumes_and_the_rest_go_zone_by_zone():
    nodes = [Node("b-idle", "b", 0), Node("a-busy", "a", 5), Node("a-quiet", "a", 1), Node("b-busy", "b", 2)]
    assert picks(nodes, proven=False, budget=3) == ["b-idle"]
    assert picks(nodes, proven=True, budget=3) == ["a-quiet", "a-busy", "b-idle"]


def test_a_node_that_was_unhealthy_before_is_no_canary():
    nodes = [Node("failing", pod="new", ready=False), Node("well")]
    assert picks(nodes, proven=False, budget=2) == []
    assert picks(nodes, proven=False, budget=2, unhealthy_before=frozenset({"failing"})) == ["well"]


def test_a_pod_that_could_not_come_back_is_never_deleted():
    tainted = NodeState(name="tainted", blocked_by_taint=True, pod={})
    assert to_replace([tainted], Limits(budget=5), proven=True, is_stopped=False) == []
