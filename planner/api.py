"""planner for Python programs, with the same safety rules as the command line. docs/reference/api.md has more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path

from planner.diff.change import Action, Change, FieldChange
from planner.engine.approval import Approval, BlockedError
from planner.engine.command import ClusterPlan
from planner.engine.connection import Connection
from planner.engine.health import ObjectStatus, Thresholds
from planner.engine.inputs import Inputs, render_offline
from planner.engine.multicluster import plan_input
from planner.engine.result import Result
from planner.engine.run import Runtime
from planner.engine.run_plans import run_plans
from planner.engine.status import Status, read_status
from planner.errors import InputError, PlannerError
from planner.events import Emit, Event, EventType
from planner.findings import Blocker, Notice
from planner.health.verdict import Health
from planner.kube.objects import Manifest, Ref
from planner.plan.document import diff_document, plan_document
from planner.plan.settings import Settings
from planner.reasons import Reason
from planner.redact import Redactor
from planner.render.gitops.phases import in_apply_order
from planner.render.request import RenderOptions
from planner.render.sources.chart_source import ChartSource
from planner.render.sources.files import Purpose

__all__ = [
    "Action",
    "BlockedError",
    "Blocker",
    "Change",
    "Chart",
    "Connection",
    "Diff",
    "Event",
    "EventType",
    "FieldChange",
    "Health",
    "InputError",
    "Notice",
    "ObjectStatus",
    "Plan",
    "PlannerError",
    "Reason",
    "Ref",
    "Release",
    "Rendered",
    "Result",
    "Settings",
    "Status",
    "apply",
    "diff",
    "plan",
    "render",
    "status",
]

_Path = str | PathLike[str]
_CURRENT_CONTEXT = Connection()
_DEFAULTS = Settings()


@dataclass(frozen=True, slots=True)
class Chart:
    """A Helm chart, as `--chart`, `--values`, `--repo`, `--chart-version` and `--lookup` give it."""

    ref: _Path
    values: _Path | Sequence[_Path] = ()
    repo: str | None = field(default=None, repr=False)  # It may hold a password.
    version: str | None = None
    lookup: bool = False


@dataclass(frozen=True, slots=True)
class Release:
    """A release's input, as `-f`, `--release`, `-n`, `--version`, `--bundle`, `--gated` and `--chart` give it."""

    files: _Path | Sequence[_Path] = ()
    name: str | None = None
    namespace: str | None = None
    version: str | None = None
    bundle: _Path | None = None
    gated: bool | None = None
    chart: Chart | None = None


@dataclass(frozen=True, slots=True)
class Rendered:
    objects: tuple[Manifest, ...] = field(repr=False)  # In apply order. They hold the values of Secrets.
    blockers: tuple[Blocker, ...]  # What an apply would be refused for, as far as that is known without a cluster.
    warnings: tuple[Notice, ...]


@dataclass(frozen=True, slots=True)
class Diff:
    """What would change on all of the release's clusters. It holds no credential."""

    changes: tuple[Change, ...]
    blockers: tuple[Blocker, ...]
    warnings: tuple[Notice, ...]
    document: Manifest = field(repr=False)  # What `-o json` prints. It says which cluster each item is about.


@dataclass(frozen=True, slots=True)
class Plan(Diff):
    """A diff whose document has the phases, gates and node waves too. `apply` can be held to it."""

    approval: Approval = field(repr=False)
    settings: Settings


def render(release: Release, *, facts: _Path | None = None, for_cluster: str | None = None) -> Rendered:
    """Returns the release's objects. It needs no cluster."""
    rendered = render_offline(_inputs(release), None if facts is None else Path(facts), for_cluster)
    return Rendered(
        tuple(in_apply_order(rendered)),
        rendered.blockers,
        tuple(Notice(Reason.INPUT, text) for text in rendered.warnings),
    )


def diff(release: Release, connection: Connection = _CURRENT_CONTEXT, settings: Settings = _DEFAULTS) -> Diff:
    """Returns what would change. Where Argo CD or Flux applies the objects, that is what that tool would do."""
    inputs = _inputs(release)
    with plan_input(inputs.read(Purpose.REVIEW), inputs.options, connection, settings, is_review=True) as plans:
        return Diff(*_findings(plans), diff_document([(each.target, each.plan) for each in plans]))


def plan(release: Release, connection: Connection = _CURRENT_CONTEXT, settings: Settings = _DEFAULTS) -> Plan:
    """Returns what `apply` would do. It writes nothing, and returns blockers rather than raising them."""
    inputs = _inputs(release)
    with plan_input(inputs.read(Purpose.REVIEW), inputs.options, connection, settings, reviews_gated=True) as plans:
        document = plan_document([(each.target, each.plan) for each in plans])
        return Plan(
            *_findings(plans), document, Approval.of(plans, "the approved plan", "make and review a new plan"), settings
        )


def apply(
    release: Release,
    connection: Connection = _CURRENT_CONTEXT,
    settings: Settings | None = None,
    *,
    approved: Plan | None = None,
    on_event: Emit = lambda _event: None,
    show_logs: bool = False,
    message: str = "",
) -> Result:
    """Installs or upgrades the release, and returns when the run has ended.

    It raises PlannerError only if it has written nothing of the release. A failure after that is in the result. With
    `approved`, it does that plan under that plan's settings, or refuses. `on_event` may be called from any thread.
    With `show_logs`, the result has a failed pod's last log lines, and not only the command that prints them.
    `message` is stored with the revision.
    """
    inputs, settings = _inputs(release), settings or (approved.settings if approved else _DEFAULTS)
    with plan_input(inputs.read(Purpose.APPLY), inputs.options, connection, settings) as plans:
        for warning in (warning for each in plans for warning in each.warnings_beside(plans[0])):
            on_event(Event(EventType.WARNING, warning.reason, warning.message))
        runtime = Runtime(emit=on_event, show_logs=show_logs, note=message, paths=inputs.paths)
        return run_plans(plans, runtime, approved.approval if approved else None)


def status(name: str, namespace: str | None = None, connection: Connection = _CURRENT_CONTEXT) -> Status:
    """Returns the release's state, worked out from the cluster now."""
    with connection.open() as cluster, Redactor().errors():
        return read_status(cluster, name, namespace, Thresholds())


def _inputs(release: Release) -> Inputs:
    bundle = None if release.bundle is None else Path(release.bundle)
    options = RenderOptions(
        release=release.name, namespace=release.namespace, version=release.version, bundle=bundle, gated=release.gated
    )
    chart = release.chart
    source = (
        ChartSource(fspath(chart.ref), _paths(chart.values), chart.repo, chart.version, chart.lookup) if chart else None
    )
    return Inputs(_paths(release.files), options, source)


def _paths(given: _Path | Sequence[_Path]) -> tuple[str, ...]:
    return tuple(fspath(path) for path in ([given] if isinstance(given, str | PathLike) else given))


def _findings(plans: Sequence[ClusterPlan]) -> tuple[tuple[Change, ...], tuple[Blocker, ...], tuple[Notice, ...]]:
    return (
        tuple(change for each in plans for change in each.plan.changes),
        tuple(blocker for each in plans for blocker in each.plan.blockers),
        tuple(warning for each in plans for warning in each.warnings_beside(plans[0])),
    )
