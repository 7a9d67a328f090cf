"""Renders a release: the bundle's objects and the user's, with the overrides applied."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from planner.documents.document import Document
from planner.errors import InputError, PlannerError, Problem
from planner.kube.hooks import hook_of
from planner.kube.images import images_in
from planner.kube.objects import Manifest, Ref, dig
from planner.kube.pods import containers, declines_restarts
from planner.kube.scope import declared_scopes
from planner.redact import Redactor
from planner.render.cluster_settings import PROXY
from planner.render.facts import Facts, require_whole
from planner.render.overrides import apply_overrides, overrides_name
from planner.render.own_rollouts import is_for_gates, ungated
from planner.render.patches import apply_patches, ignored_fields
from planner.render.release import RenderedRelease, as_secret
from planner.render.request import RenderRequest, scoped_ref
from planner.render.restarts import with_config_hashes

_NO_CLUSTER = Facts()
_TEST_EVENTS = {"test", "test-success", "test-failure"}


def render(request: RenderRequest, facts: Facts = _NO_CLUSTER, *, for_cluster: str | None = None) -> RenderedRelease:
    """Returns the release for its source cluster or, with `for_cluster`, for the target cluster with that id."""
    # Facts that nobody has read from a cluster cannot be of the wrong one. A target is another cluster on purpose.
    if (pin := request.overrides.cluster) and for_cluster is None and facts.cluster_id:
        pin.check(facts.cluster_id)
    given = [document.content for document in request.documents]
    given += [request.bundle_input.given.document.content] if request.bundle_input else []
    given += [as_secret(request.chart.secret_texts)] if request.chart else []
    redactor = Redactor([*given, *({"kind": "Secret", "stringData": dict(data)} for data in facts.secrets.values())])
    with redactor.errors():
        release = _render(request, facts, for_cluster)
    redactor = redactor.knowing(release.objects)
    warnings, blockers = map(redactor.text, release.warnings), map(redactor.message, release.blockers)
    return replace(release, warnings=tuple(warnings), blockers=tuple(blockers))


def _render(request: RenderRequest, facts: Facts, for_cluster: str | None) -> RenderedRelease:
    release = _from_bundle(request, facts, None)
    documents = request.documents
    if for_cluster is not None:
        release = _for_target(request, facts, release, for_cluster)
        # A target gets only its prerequisites. The user's other objects, such as kubeconfigs, stay in the source.
        needed = {prerequisite.address.ref for prerequisite in release.prerequisites}
        documents = tuple(document for document in documents if Ref.of(document.content) in needed)
    _refuse_clashes(release, documents)

    overrides = request.overrides
    drivers = request.bundle_input.bundle.driver_containers if request.bundle_input else ()
    objects = [*release.objects, *(document.content for document in documents)]
    objects, warnings = apply_overrides(objects, overrides, facts.proxy, drivers)
    # A target or a hop has only some of the objects that the patches are written for, so there one may match nothing.
    early = [patch for patch in overrides.patches if not is_for_gates(patch)]
    must_match = for_cluster is None and not request.is_hop
    patched = apply_patches(objects, early, must_match=must_match)
    objects = _with_images_of(objects[: len(release.objects)], patched) if request.is_hop else patched
    if not objects:
        raise PlannerError("the patches delete every object", remedy="`planner uninstall` removes a release")
    from_bundle, create_only = set(map(Ref.of, release.objects)), release.rules.create_only
    if from_bundle:
        objects = with_config_hashes(objects, from_bundle, create_only)
    if request.gated:  # The controller sees only changes of a template.
        declining = {Ref.of(manifest) for manifest in objects if declines_restarts(manifest) or hook_of(manifest)}
        plain = set(map(Ref.of, objects)) - from_bundle - declining
        objects = with_config_hashes(objects, plain, create_only | declining)
    release = replace(
        release,
        objects=tuple(objects),
        rules=replace(
            release.rules,
            rollout=overrides.rollout,
            ignored=ignored_fields(objects, overrides.ignore, must_match=must_match),
        ),
        warnings=(*request.warnings, *release.warnings, *warnings),
        empty_files=request.empty_files,
        helm_files=request.helm_files,
        unlisted=request.unlisted,
        undecrypted=request.undecrypted,
        placed=request.placed,
        chart=request.chart,
        version=release.version or (request.chart.version if request.chart else None),
        origins={Ref.of(document.content): document.location for document in documents},
    )
    release = _with_proxy_checked(release, facts) if overrides.cluster_proxy else release
    late = [patch for patch in overrides.patches if is_for_gates(patch)]
    if not request.gated:
        return ungated(release, late)
    from planner.render.gating import gated  # It brings the health rules, which a plain render would wait for.

    return gated(release, late, facts, is_target=for_cluster is not None)


def images(release: RenderedRelease) -> list[str]:
    """Returns every image that the release makes a cluster pull, once each, sorted. planner runs no test hook."""
    running = (each for each in release.objects if not (hook := hook_of(each)) or hook.events - _TEST_EVENTS)
    check = dig(release.rules.rollout.volume_check, "image")
    return sorted({*(image for manifest in running for image in images_in(manifest)), *filter(None, [check])})


def _with_images_of(originals: Sequence[Manifest], patched: Sequence[Manifest]) -> list[Manifest]:
    """Returns the patched objects with their original images. A patched image would skip the versions in between."""
    original = {(Ref.of(each), it.get("name")): it.get("image") for each in originals for it in containers(each)}
    restored = list(map(deepcopy, patched))
    for manifest in restored:
        for container in containers(manifest):
            if image := original.get((Ref.of(manifest), container.get("name"))):
                container["image"] = image
    return restored


def _from_bundle(request: RenderRequest, facts: Facts, cluster: str | None) -> RenderedRelease:
    if request.bundle_input is None:
        return RenderedRelease(name=request.name, namespace=request.namespace, objects=())
    from planner.render.bundles.render import render_bundle  # Imported late: plain manifests need no Jinja.

    return render_bundle(request, request.bundle_input, facts, cluster)


def _for_target(request: RenderRequest, facts: Facts, source: RenderedRelease, cluster: str) -> RenderedRelease:
    known = [target.id for target in source.targets]
    if cluster not in known:
        remedy = f"name one of {', '.join(known)}" if known else "leave it out: this release has one cluster"
        raise PlannerError(f"the release has no target cluster {cluster!r}", remedy=remedy)
    release = _from_bundle(request, facts, cluster)
    return replace(release, targets=(), rules=replace(release.rules, targets=()))


def _refuse_clashes(release: RenderedRelease, documents: Sequence[Document]) -> None:
    declared = declared_scopes(release.objects)
    rendered = {scoped_ref(manifest, declared) for manifest in release.objects}
    remedy = f"remove it, and make your changes with patches in the ConfigMap {overrides_name(release.name)}"
    problems = [
        Problem(document.location, f"the bundle {release.bundle} renders {Ref.of(document.content)} too", remedy)
        for document in documents
        if rendered and scoped_ref(document.content, declared) in rendered
    ]
    if problems:
        raise InputError(problems)


def _with_proxy_checked(release: RenderedRelease, facts: Facts) -> RenderedRelease:
    """Checks that the override `clusterProxy` can work, and marks proxy URLs that have a password as secret."""
    if "proxy" in facts.unreadable:
        problem = f"clusterProxy needs {PROXY.ref}, which these credentials cannot read"
        raise PlannerError(problem, remedy="grant them get on it")
    if not facts.openshift:
        warning = "clusterProxy has no effect without an OpenShift cluster, or its --facts"
        return replace(release, warnings=(*release.warnings, warning))
    require_whole("proxy", facts.proxy)
    with_password = {name for name, value in facts.proxy.items() if "@" in value}
    return replace(release, rules=replace(release.rules, secret_env=release.rules.secret_env | with_password))
