"""How to reach a release's clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from planner.cluster.client import Cluster


@dataclass(frozen=True, slots=True)
class Connection:
    kubeconfig: str | None = None  # With None, it is found as kubectl finds it.
    context: str | None = None
    resolve: Mapping[str, str] = field(default_factory=dict)  # The addresses of API servers' host names.
    target_contexts: Mapping[str, str] = field(default_factory=dict)  # The contexts of target clusters, by their ids.

    def open(self) -> "Cluster":
        # The Kubernetes client is slow to import, and `render` never needs it.
        from planner.cluster.connect import connect

        return connect(self.kubeconfig, self.context, resolve=self.resolve)
