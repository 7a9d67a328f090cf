"""One run under a release's lock: its journal, and the plans that it carries out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from planner.apply.evidence import PodInputs, read_pod_inputs
from planner.apply.runner import Runner
from planner.cluster.client import Cluster
from planner.cluster.informer_cache import Cache, InformerCache
from planner.cluster.lock import Lock
from planner.engine.load import template_hashes
from planner.events import Emit
from planner.kube.objects import Manifest, Ref
from planner.plan.plan import Plan
from planner.plan.steps import Phase
from planner.reasons import Reason
from planner.redact import Redactor
from planner.release.journal import Journal
from planner.release.milestones import GaveUp
from planner.release.model import transaction_of
from planner.rollout.context import Context
from planner.rollout.failure import StepError


@dataclass(frozen=True, slots=True, kw_only=True)
class Runtime:
    """What a run needs of the program around it."""

    emit: Emit = lambda _event: None
    checkpoint: Callable[[], None] = lambda: None  # Called between steps. It raises KeyboardInterrupt to end the run.
    show_logs: bool = False  # Whether a failed pod's log is in the result, or only the command that prints it.
    note: str = ""  # Why the user makes the change.
    paths: Sequence[str] = ()  # The input's files, whose Git commit is stored with the revision.
    cache: Callable[[Cluster], Cache] = InformerCache
    lock: Callable[..., Lock] = Lock


@dataclass(slots=True)
class Run:
    context: Context
    journal: Journal
    clean_up: Context  # It still writes after an interrupt.
    redactor: Redactor  # It learns what each pod that fails was given.
    show_logs: bool
    pod_inputs: PodInputs = field(default_factory=PodInputs, repr=False)  # Of the latest step that failed.
    runner: Runner = field(init=False)  # That of the latest plan.
    seen: dict[Ref, Manifest] = field(default_factory=dict)  # Each object as it was last read or written.

    def carry_out(self, plan: Plan, phases: Sequence[Phase]) -> StepError | None:
        """Runs the phases, and returns the error of the step that failed, if one did, fit to show and to store."""
        self.seen |= {comparison.ref: comparison.live for comparison in plan.diff.comparisons if comparison.live}
        # In a restore, one object that the server refuses must not keep the bad pods running.
        keeps_going = plan.basis.intent.is_restore
        self.runner = Runner(self.context, plan, self.journal.save, self.journal.run_id, keeps_going=keeps_going)
        try:
            self.runner.run(phases)
        except StepError as error:
            self.pod_inputs = read_pod_inputs(self.context.cluster, error)
            self.redactor = self.redactor.knowing(self.pod_inputs.objects)
            self.redactor.hide_in(error)
            return error
        except BaseException:
            self.runner.abandon_drains(self.clean_up)
            raise
        finally:
            self.runner.stop_checks(self.clean_up)
            self.seen |= self.runner.written
            self.journal.note(self.runner.wrote)
        return None

    def halt(self, message: str, cause: Reason | None = None) -> None:
        self.runner.abandon_drains(self.clean_up)
        state = self.journal.state
        gated = transaction.progress.gated if (transaction := transaction_of(state)) else ()
        hashes = template_hashes(state, (manifest for ref, manifest in self.seen.items() if ref in gated))
        self.journal.end(
            GaveUp(message, is_fully_written=not self.runner.unwritten, template_hashes=hashes, cause=cause)
        )
