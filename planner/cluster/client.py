"""The client for one cluster: a few verbs that work for every kind."""

import builtins
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, TypeVar

from planner.clock import Clock
from planner.cluster.api_errors import is_budget_refusal, is_other_uid
from planner.cluster.discovery import Discovery, Resource
from planner.cluster.errors import ApiError, ClusterError, NotFound, NotServed
from planner.cluster.parallel import parallel_map
from planner.cluster.request import APPLY_PATCH, ApiRequest
from planner.cluster.retry import Sender
from planner.cluster.watch import WatchStream
from planner.cluster.write_once import write_once
from planner.kube.objects import FIELD_MANAGER, Address, Manifest, dig

Item = TypeVar("Item")
Result = TypeVar("Result")

PAGE_SIZE = 250  # A page is decoded whole, so for a moment it takes about five times its size in memory.
_LIST_RESTARTS = 3
_SILENCE_MARGIN = 10.0
_LOG_TIMEOUT = 5.0
_LOG_BYTES = 1 << 20
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


class Query(NamedTuple):
    """What to list or watch."""

    api_version: str
    kind: str
    namespace: str = ""
    labels: str = ""
    fields: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Cluster:
    """A thread-safe client. Its methods raise only ClusterError, or what the hooks of `with_policy` raise."""

    _sender: Sender = field(repr=False)
    _discovery: Discovery = field(default_factory=Discovery, repr=False)
    _version: Manifest = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return self._sender.transport.context.name

    @property
    def flags(self) -> tuple[str, ...]:
        """The options that a suggested command needs to reach this cluster too."""
        return self._sender.transport.context.flags

    @property
    def server(self) -> str:
        return self._sender.transport.context.server

    @property
    def default_namespace(self) -> str:
        return self._sender.transport.context.namespace

    @property
    def closed(self) -> bool:
        return self._sender.transport.closed.is_set()

    @property
    def clock(self) -> Clock:
        """The clock by which to wait for this cluster. A cluster that is simulated in memory has its own."""
        return time

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], *, width: int = 8
    ) -> builtins.list[Result]:
        """Returns `function(item)` for each item, with up to `width` of these calls to the cluster running at once."""
        return parallel_map(function, items, width=width)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every retry and watch, also those of copies made by `with_policy`, and refuses further requests."""
        self._sender.transport.close()

    def with_policy(
        self,
        *,
        retry_timeout: float,
        before_write: Callable[[], None] | None = None,
        on_retry: Callable[[str], None] | None = None,
    ) -> "Cluster":
        """Returns a copy with another retry policy and other hooks, which shares connections and discovery.

        Transient failures are retried for `retry_timeout` seconds, and `on_retry` is told the reason for each.
        `before_write` runs before every attempt at a write that is not a dry run, and may raise to stop it.
        """
        sender = replace(self._sender, retry_timeout=retry_timeout, before_write=before_write, on_retry=on_retry)
        return replace(self, _sender=sender)

    def now(self) -> float:
        """Returns the Unix time, corrected to the server's clock if ours is more than 2 s off."""
        return time.time() + self._sender.transport.clock_offset

    def server_warnings(self) -> dict[str, builtins.list[str]]:
        """Returns each warning that the server has sent, with the objects that it was about."""
        return {text: sorted(objects) for text, objects in self._sender.warnings.copy().items()}

    def version(self) -> Manifest:
        if not self._version:
            self._version.update(self._sender.json(ApiRequest("GET", "/version")))
        return dict(self._version)

    def api_versions(self) -> frozenset[str]:
        return frozenset(self._discovery.catalogue(self._sender))

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """Returns the kind's resource, or None if discovery lacks it. Raises GroupUnavailable if its API is down."""
        return self._discovery.resource(self._sender, api_version, kind)

    def preferred(self, group: str, kind: str) -> Resource | None:
        return self._discovery.preferred(self._sender, group, kind)

    def resources(self) -> builtins.list[Resource]:
        """Returns the preferred version of every kind, except those in API groups that do not answer."""
        first: dict[tuple[str, str], Resource] = {}
        for kinds in self._discovery.catalogue(self._sender).values():
            for resource in (kinds or {}).values():
                first.setdefault((resource.group, resource.kind), resource)
        return builtins.list(first.values())

    def refresh_discovery(self) -> None:
        self._discovery.refresh(self._sender)

    def get(self, address: Address) -> Manifest | None:
        try:
            return self._sender.json(ApiRequest("GET", self._path(address), about_secret=_is_secret(address)))
        except NotFound:
            return None

    def list(
        self,
        api_version: str,
        kind: str,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> builtins.list[Manifest]:
        return self.snapshot(Query(api_version, kind, namespace, labels, fields), metadata_only=metadata_only)[0]

    def snapshot(
        self, selection: Query, *, metadata_only: bool = False, convert: Callable[[Manifest], Any] | None = None
    ) -> tuple[builtins.list[Any], str]:
        """Returns the listed objects, each passed through `convert`, and the resourceVersion from which to watch."""
        request = self._collection(selection)
        if metadata_only:
            request = replace(request, accept=_METADATA_ONLY)
        items: builtins.list[Any] = []
        token, restarts = "", 0
        while True:
            # If pages keep expiring, one unpaged list is the only way to a consistent answer.
            paging = _non_empty({"limit": str(PAGE_SIZE), "continue": token}) if restarts < _LIST_RESTARTS else {}
            try:
                page = self._sender.json(replace(request, query={**request.query, **paging}))
            except ApiError as error:
                if error.status != 410 or not token:
                    raise
                items, token, restarts = [], "", restarts + 1
                continue
            for item in page.get("items") or []:
                item.update(apiVersion=selection.api_version, kind=selection.kind)
                items.append(convert(item) if convert else item)
            if not (token := dig(page, "metadata", "continue")):
                return items, dig(page, "metadata", "resourceVersion", default="")

    def watch(self, selection: Query, *, since: str, seconds: int) -> WatchStream:
        """Opens one watch, which the server ends after `seconds`. Use an Informer to watch for longer."""
        request = self._collection(selection)
        query = {"watch": "1", "allowWatchBookmarks": "true", "resourceVersion": since, "timeoutSeconds": str(seconds)}
        request = replace(request, query={**request.query, **query}, stream=True, timeout=seconds + _SILENCE_MARGIN)
        return WatchStream(self._sender, request)

    def apply(
        self, manifest: Manifest, *, dry_run: bool = False, manager: str = FIELD_MANAGER, subresource: str = ""
    ) -> Manifest:
        """Sends a forced server-side apply with strict field validation, and returns the resulting object."""
        options = {"fieldManager": manager, "force": "true", "fieldValidation": "Strict"}
        request = self._write("PATCH", Address.of(manifest), manifest, options, dry_run, subresource)
        return self._sender.json(replace(request, content_type=APPLY_PATCH))

    def create(self, manifest: Manifest, *, dry_run: bool = False) -> Manifest:
        metadata = manifest["metadata"]
        collection = Address(manifest["apiVersion"], manifest["kind"], metadata.get("namespace") or "", "")
        request = self._write("POST", collection, manifest, {"fieldManager": FIELD_MANAGER}, dry_run)
        return write_once(self._sender, request, self.get)

    def replace(self, manifest: Manifest) -> Manifest:
        request = self._write("PUT", Address.of(manifest), manifest, {"fieldManager": FIELD_MANAGER})
        return write_once(self._sender, request, self.get)

    def patch(
        self,
        address: Address,
        body: Any,
        *,
        style: Literal["merge", "json", "strategic"] = "merge",
        subresource: str = "",
        dry_run: bool = False,
        manager: str = FIELD_MANAGER,
    ) -> Manifest:
        """Returns the patched object. The patch must be idempotent, since it is sent again if a response is lost."""
        request = self._write("PATCH", address, body, {"fieldManager": manager}, dry_run, subresource)
        return self._sender.json(replace(request, content_type=_PATCH_TYPES[style]))

    def delete(
        self,
        address: Address,
        *,
        uid: str,
        propagation: str = "Background",
        grace: int | None = None,
        dry_run: bool = False,
    ) -> None:
        """Deletes the object with this UID. It succeeds if that object is already gone, even if its name is reused."""
        options: Manifest = {"preconditions": _uid_precondition(uid), "propagationPolicy": propagation}
        if grace is not None:
            options["gracePeriodSeconds"] = grace
        if dry_run:
            options["dryRun"] = ["All"]  # With a body, the server ignores the query and would really delete.
        try:
            self._sender.send(self._write("DELETE", address, options, {}, dry_run))
        except ApiError as error:
            if not _is_gone(error):
                raise

    def evict(self, namespace: str, name: str, uid: str) -> str | None:
        """Evicts the pod. Returns None if it is evicted or gone, or the reason why a PodDisruptionBudget refuses."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": {"preconditions": _uid_precondition(uid)},
        }
        pod = Address("v1", "Pod", namespace, name)
        try:
            self._sender.send(self._write("POST", pod, eviction, {}, subresource="eviction"))
        except ApiError as error:
            if is_budget_refusal(error):
                return " ".join((error.message, *(cause.message for cause in error.causes)))
            if not _is_gone(error):
                raise
        return None

    def logs(self, namespace: str, pod: str, container: str, *, previous: bool, lines: int) -> str:
        """Returns the end of a container's log. It is not retried and times out soon, since the node may be down."""
        query = {"container": container, "previous": str(previous).lower(), "tailLines": str(lines)}
        path = self._path(Address("v1", "Pod", namespace, pod), "log")
        request = ApiRequest("GET", path, query | {"limitBytes": str(_LOG_BYTES)}, accept="*/*", timeout=_LOG_TIMEOUT)
        return replace(self._sender, retry_timeout=0).send(request).data.decode(errors="replace")

    def allowed(
        self, verb: str, group: str, plural: str, namespace: str = "", name: str = "", subresource: str = ""
    ) -> bool:
        asked = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": asked | {"namespace": namespace, "name": name}},
        }
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return bool(
            dig(self._sender.json(ApiRequest("POST", path, body=review, needs_ready_server=True)), "status", "allowed")
        )

    def _path(self, address: Address, subresource: str = "") -> str:
        resource = self._discovery.require(self._sender, address.api_version, address.kind)
        if not address.name:  # The path would be that of the whole collection, which DELETE would empty.
            raise ClusterError(f"a {address.kind} without a name cannot be read or written")
        return resource.path(address.namespace or self.default_namespace, address.name, subresource)

    def _collection(self, selection: Query) -> ApiRequest:
        path = self._discovery.require(self._sender, selection.api_version, selection.kind).path(selection.namespace)
        query = _non_empty({"labelSelector": selection.labels, "fieldSelector": selection.fields})
        return ApiRequest("GET", path, query, about_secret=_is_secret(selection))

    def _write(
        self,
        method: str,
        address: Address,
        body: Any,
        options: dict[str, str],
        dry_run: bool = False,
        subresource: str = "",
    ) -> ApiRequest:
        if method == "POST" and not subresource:
            namespace = address.namespace or self.default_namespace
            path = self._collection(Query(address.api_version, address.kind, namespace)).path
        else:
            path = self._path(address, subresource)
        query = options | {"dryRun": "All"} if dry_run else options
        return ApiRequest(method, path, query, body, writes=not dry_run, about_secret=_is_secret(address))


def _uid_precondition(uid: str) -> Manifest:
    if not uid:  # An empty UID matches no object, which would be mistaken for "already deleted".
        raise ValueError("deleting needs the object's UID")
    return {"uid": uid}


def _is_gone(error: ApiError) -> bool:
    return isinstance(error, NotFound | NotServed) or is_other_uid(error)


def _is_secret(subject: Address | Query) -> bool:
    return subject.kind == "Secret"


def _non_empty(query: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in query.items() if value}
