"""A StatefulSet rolls natively, but its controller waits for ever on a broken pod of an abandoned template."""

from planner.apply import writing
from planner.apply.context import Context
from planner.apply.events import Event, Kind
from planner.apply.gate import Gate
from planner.cluster.related import RelatedObjectsReader
from planner.health.verdict import Verdict
from planner.health.workloads import stuck_pods
from planner.kube.objects import Address, Manifest, name_of, uid_of


class StatefulGate(Gate):
    def __init__(
        self, context: Context, related_reader: RelatedObjectsReader, written: Manifest, *, soak: float
    ) -> None:
        super().__init__(context, related_reader, written, soak=soak)
        self._replaced: set[str] = set()

    def _judge(self, live: Manifest) -> Verdict:
        for pod in stuck_pods(live, self._related_reader.read(live)):
            if name_of(pod) not in self._replaced:
                self._replace(pod)
        return super()._judge(live)

    def _replace(self, pod: Manifest) -> None:
        context = self._context
        self._replaced.add(name_of(pod))
        context.emit(Event(Kind.NODES, f"replacing the broken pod {name_of(pod)}", self.ref))
        writing.retry_transient(context, self.ref, lambda: context.cluster.delete(Address.of(pod), uid=uid_of(pod)))
