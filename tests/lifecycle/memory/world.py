"""A cluster in memory, for one sequence."""

import random
from contextlib import nullcontext

from tests.lifecycle.inputs import NODE_COUNT, POOL_LABEL, SYSTEM_POOL
from tests.lifecycle.memory.client import MemoryCluster
from tests.lifecycle.memory.clock import Clock
from tests.lifecycle.memory.controllers import Controllers
from tests.lifecycle.memory.kubelets import Kubelets
from tests.lifecycle.memory.store import Store


class MemoryWorld:
    """The seed decides how slowly pods start, and whether the controllers act between two writes of a run."""

    namespace, pool = "storage", "storage"
    soak, grace, timeout = 2.0, 3.0, 30.0
    is_in_memory = True

    def __init__(self, seed=0):
        chance, self._clock = random.Random(f"world {seed}"), Clock()
        self._store = Store(self._clock)
        self._kubelets = Kubelets(self._store, start_seconds=chance.choice((0.25, 0.25, 0.25, 1.5)))
        self._clock.on_tick = Controllers(self._store, self._kubelets).reconcile
        self._after_write = chance.choice((None, self._clock.on_tick))
        self.set_node_ready, self.mend = self._kubelets.set_node_ready, self._kubelets.mend
        self.nodes = [f"node-{number}" for number in range(NODE_COUNT)]
        for name in ("default", "kube-system", self.namespace):
            self._store.put({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        for name, pool in [*((name, self.pool) for name in self.nodes), ("system", SYSTEM_POOL)]:
            self._kubelets.add_node(name, {POOL_LABEL: pool})
        self.cluster = self.connect()

    def connect(self):
        return MemoryCluster(self._store, self._after_write)

    def observing(self):
        """The observer needs a watch. Here the store's own log is all that there is to see."""
        return nullcontext()

    def settle(self, view):
        """Returns the changes since the last call, once the controllers and kubelets have nothing left to do."""
        self._clock.run_out()
        self._clock.sleep(15)
        changes, self._store.log = self._store.log, []
        return changes

    def let_lock_lapse(self):
        pass
