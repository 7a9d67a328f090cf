"""A real control plane with simulated nodes."""

import base64
import secrets
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from planner.cluster.connect import connect
from planner.cluster.parallel import parallel_map
from planner.errors import PlannerError
from planner.kube.objects import Address, uid_of
from planner.sandbox.audit import AuditEntry
from planner.sandbox.behaviour import QUICK_CRASHES, REAL_CRASHES, Behaviour, Rule
from planner.sandbox.kubelets import BehaviourRule, Kubelets
from planner.sandbox.load_balancers import LoadBalancers
from planner.sandbox.logs import LogServer
from planner.sandbox.nodes import DEFAULT_KERNEL, ZONES, SimulatedNode
from planner.sandbox.plugins import Plugins
from planner.sandbox.processes import Processes
from planner.sandbox.programs import DEFAULT_KUBERNETES, control_plane_programs
from planner.sandbox.provisioner import Provisioner
from planner.sandbox.volumes import Attacher, AttachmentRule
from planner.sandbox.work import WorkQueue

if TYPE_CHECKING:
    from planner.sandbox.certificates import KeyPair

ADMIN = "sandbox-admin"
DEFAULT_NODE_LABELS = {"scale": "true"}
_SIMULATOR = "sandbox-simulator"


class Sandbox:
    """A local cluster that runs inside a `with` block. Its files, including the kubeconfig, are removed afterwards.

    `kubeconfig`, `cluster` and `token` are an administrator's, for `server` and its `certificate_authority`.
    `serving_names` are further names for the server's certificate. `quick_crashes` saves time in tests: a container
    that crashes at once is then never Ready, and its first back-off is 1 s.
    """

    def __init__(
        self,
        nodes: int = 3,
        *,
        kubernetes: str = DEFAULT_KUBERNETES,
        node_labels: Mapping[str, str] = DEFAULT_NODE_LABELS,
        serving_names: Iterable[str] = (),
        quick_crashes: bool = False,
    ) -> None:
        self._first_nodes = [f"node-{number:0{max(2, len(str(nodes)))}}" for number in range(1, nodes + 1)]
        self._kubernetes = kubernetes
        self._node_labels = dict(node_labels)
        self._serving_names = tuple(serving_names)
        self._crashes = QUICK_CRASHES if quick_crashes else REAL_CRASHES

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start_control_plane(stack)
            self._start_simulation(stack)
            zones = {name: ZONES[index % len(ZONES)] for index, name in enumerate(self._first_nodes)}
            parallel_map(lambda name: self.add_node(name, zone=zones[name]), self._first_nodes)
            account = Address("v1", "ServiceAccount", "default", "default")
            self._plane.wait_for("kube-controller-manager", lambda: self._simulator.get(account))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def nodes(self) -> list[str]:
        return sorted(self._kubelets.nodes)

    def issue_client_certificate(self, user: str, groups: Iterable[str] = ()) -> "KeyPair":
        return self._plane.authority.issue(user, groups)

    def kubeconfig_for(self, user: str, groups: Iterable[str] = ()) -> Path:
        """Returns a kubeconfig with a client certificate, for a user who has only the rights that RBAC grants."""
        certificate, key = (
            base64.b64encode(f.read_bytes()).decode() for f in self.issue_client_certificate(user, groups)
        )
        credentials = {"client-certificate-data": certificate, "client-key-data": key}
        return self._plane.write_kubeconfig(f"{secrets.token_hex(6)}.kubeconfig", credentials)

    def writes(self, *, user: str | None = ADMIN, dry_runs: bool = False) -> list[AuditEntry]:
        """Returns the user's write requests so far, including refused ones.

        `user=None` gives everyone's, except those of the control plane and the simulated nodes.
        """
        entries = self._plane.audit_log.entries()
        return [entry for entry in entries if user in (None, entry.user) and (dry_runs or not entry.dry_run)]

    def restart_api_server(self, down_for: float = 0) -> None:
        """Kills the API server, and returns once it is ready again at the same address."""
        self._plane.kill_api_server()
        time.sleep(down_for)
        self._plane.start_api_server()

    def behave(
        self, behaviour: Behaviour, image: str = "", *, node: str | None = None, namespace: str | None = None
    ) -> Rule:
        """Sets how containers whose image contains this text act, existing ones too. The newest rule wins."""
        return self._kubelets.rules.add(BehaviourRule(behaviour, image, node, namespace))

    def hold_attachments(
        self,
        *,
        attaching: bool = True,
        detaching: bool = True,
        error: str | None = None,
        node: str | None = None,
        driver: str | None = None,
    ) -> Rule:
        """Leaves VolumeAttachments stuck in these steps, silently or with an error in their status."""
        rule = AttachmentRule(attaching=attaching, detaching=detaching, error=error, node=node, driver=driver)
        return self._attacher.rules.add(rule)

    def clear_behaviours(self) -> None:
        """Clears every rule of `behave` and `hold_attachments`."""
        self._kubelets.rules.clear()
        self._attacher.rules.clear()

    def add_node(
        self, name: str, labels: Mapping[str, str] | None = None, zone: str = ZONES[0], *, kernel: str = DEFAULT_KERNEL
    ) -> None:
        if name in self._kubelets.nodes:
            raise PlannerError(f"the sandbox already has a node {name}")
        node = SimulatedNode(self._simulator, name)
        every_label = {"topology.kubernetes.io/zone": zone, **self._node_labels, **(labels or {})}
        with node.lock:  # Pods can be bound to it before its CSINode exists.
            self._kubelets.nodes[name] = node
            try:
                node.create(every_label, kernel=kernel, log_port=self._logs.server_port)
            except PlannerError:
                del self._kubelets.nodes[name]
                raise
        self._kubelets.sync_all()  # A pod may have named this node before it existed.

    def remove_node(self, name: str, *, keep_pods: bool = False) -> None:
        """Deletes a node and its pods. With `keep_pods`, the garbage collector deletes them about a minute later."""
        node = self._node(name)
        with node.lock:
            node.alive = False
            del self._kubelets.nodes[name]
        node.delete()
        for pod in [] if keep_pods else self._kubelets.pods_on(node):
            self._simulator.delete(Address.of(pod), uid=uid_of(pod), grace=0)

    def set_node_ready(self, name: str, ready: bool) -> None:
        """Makes a node reachable or not. On an unreachable node pods turn unready, and none starts or terminates."""
        self._kubelets.set_alive(self._node(name), alive=ready)

    def _node(self, name: str) -> SimulatedNode:
        if name not in self._kubelets.nodes:
            raise PlannerError(f"the sandbox has no node {name}")
        return self._kubelets.nodes[name]

    def _start_control_plane(self, stack: ExitStack) -> None:
        programs = control_plane_programs(self._kubernetes)
        # Imported late: it needs the `sandbox` extra, which the call above has checked for.
        from planner.sandbox.control_plane import ControlPlane

        self.folder = Path(tempfile.mkdtemp(prefix="planner-sandbox-"))
        processes = Processes(programs, self.folder)
        stack.callback(processes.close)
        self._plane = ControlPlane(processes, self.folder, self._serving_names, admin=ADMIN, simulator=_SIMULATOR)
        self._plane.start()
        self.server = self._plane.server
        self.certificate_authority = self._plane.authority.certificate
        self.token = self._plane.tokens[ADMIN]
        self.kubeconfig = self._plane.write_kubeconfig("kubeconfig", {"token": self.token})
        self.cluster = stack.enter_context(connect(str(self.kubeconfig)))

    def _start_simulation(self, stack: ExitStack) -> None:
        kubeconfig = self._plane.write_kubeconfig("simulator.kubeconfig", {"token": self._plane.tokens[_SIMULATOR]})
        self._simulator = connect(str(kubeconfig))
        queue = WorkQueue(workers=4)
        stack.callback(queue.stop)
        stack.callback(self._simulator.close)  # Runs before queue.stop, which would wait for a worker's retries.
        self._attacher = Attacher(self._simulator, queue)
        plugins = Plugins()
        self._kubelets = Kubelets(self._simulator, queue, self._attacher, plugins, self._crashes)
        provisioner = Provisioner(self._simulator, queue, plugins, self._attacher, self._kubelets.fails_to_provision)
        for informer in (
            self._attacher.informer,
            LoadBalancers(self._simulator, queue).informer,
            *self._kubelets.informers,
            *provisioner.informers,
        ):
            stack.enter_context(informer)
        self._logs = LogServer(
            self._plane.internal_key_pair, self._plane.internal_authority.certificate, self._kubelets.find_container
        )
        stack.callback(self._logs.stop)
