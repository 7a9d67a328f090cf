"""API discovery: which kinds a cluster serves, and under which paths. Nothing is cached on disk."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import quote

from planner.cluster.errors import ApiError, ClusterError, GroupUnavailable, NotFound, NotServed
from planner.cluster.parallel import parallel_map
from planner.cluster.request import ApiRequest
from planner.cluster.retry import Sender
from planner.kube.objects import Address, Manifest, dig

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
_ACCEPT = ",".join((_AGGREGATED.format("v2"), _AGGREGATED.format("v2beta1"), "application/json"))
_GROUP_RETRY_TIMEOUT = 1.0  # Short, because a broken aggregated API rarely recovers soon and delays all the others.


@dataclass(frozen=True, slots=True)
class Resource:
    """An API resource, as `kubectl api-resources` lists it."""

    api_version: str
    group: str
    kind: str
    plural: str
    namespaced: bool
    verbs: frozenset[str]
    short_names: tuple[str, ...]

    @property
    def definition(self) -> Address:
        """The address of its CustomResourceDefinition, which exists only for a custom resource."""
        return Address("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", f"{self.plural}.{self.group}")

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        scope = ("namespaces", namespace) if self.namespaced and namespace else ()
        parts = (_path_segment(part) for part in (*scope, self.plural, name, subresource) if part)
        return "/".join((_root(self.api_version), *parts))


# Resources by apiVersion and kind, with each group's preferred version first.
# None stands for an apiVersion that is registered but does not answer.
Catalogue = dict[str, dict[str, Resource] | None]


class Discovery:
    def __init__(self) -> None:
        self._catalogue: Catalogue | None = None
        self._lock = threading.Lock()

    def catalogue(self, sender: Sender) -> Catalogue:
        if (known := self._catalogue) is not None:
            return known
        with self._lock:
            if self._catalogue is None:
                self._catalogue = _discover(sender)
            return self._catalogue

    def refresh(self, sender: Sender) -> None:
        self._catalogue = _discover(sender)

    def resource(self, sender: Sender, api_version: str, kind: str) -> Resource | None:
        kinds = self.catalogue(sender).get(api_version, {})
        return (self._ask_again(sender, api_version) if kinds is None else kinds).get(kind)

    def require(self, sender: Sender, api_version: str, kind: str) -> Resource:
        """Returns the resource, or raises NotServed. A miss asks the server again, since the kind's CRD may be new."""
        found = self.resource(sender, api_version, kind) or self._ask_again(sender, api_version).get(kind)
        if found is None:
            raise NotServed(404, "NotFound", f"the cluster does not serve the kind {kind} in {api_version}")
        return found

    def preferred(self, sender: Sender, group: str, kind: str) -> Resource | None:
        unavailable = None
        for api_version in self.catalogue(sender):
            try:
                if _group(api_version) == group and (found := self.resource(sender, api_version, kind)):
                    return found
            except GroupUnavailable as error:
                unavailable = error
        if unavailable:
            raise unavailable
        return None

    def _ask_again(self, sender: Sender, api_version: str) -> dict[str, Resource]:
        kinds = _kinds_in(sender, api_version)
        if kinds and (known := self._catalogue) is not None:
            self._catalogue = {**known, api_version: kinds}
        return kinds


def _discover(sender: Sender) -> Catalogue:
    def ask(path: str, *, needs_ready_server: bool) -> Callable[[], Manifest]:
        return lambda: sender.json(ApiRequest("GET", path, accept=_ACCEPT, needs_ready_server=needs_ready_server))

    def fetch(*also: Callable[[], Manifest | None]) -> list[Manifest | None]:
        calls = (ask("/api", needs_ready_server=not also), ask("/apis", needs_ready_server=not also), *also)
        return parallel_map(lambda call: call(), calls)

    # A server that is starting leaves out CRDs. At first contact /readyz is asked in parallel, to save a round trip,
    # and discovery is repeated if the server was not ready.
    first_contact = not sender.transport.has_answered
    answers = fetch(sender.check_readiness) if first_contact else fetch()
    if first_contact and not sender.readiness.is_confirmed:
        answers = fetch()
    catalogue: Catalogue = {}
    unlisted: list[str] = []
    for answer in filter(None, answers):
        if answer.get("kind") == "APIGroupDiscoveryList":
            catalogue |= _aggregated(answer)
        else:
            unlisted += _versions_in(answer)
    found = parallel_map(lambda api_version: _kinds_or_none(sender, api_version), unlisted, width=16)
    return catalogue | dict(zip(unlisted, found, strict=True))


def _aggregated(answer: Manifest) -> Catalogue:
    catalogue: Catalogue = {}
    for group in answer.get("items") or []:
        for version in group.get("versions") or []:
            api_version = f"{dig(group, 'metadata', 'name', default='')}/{version['version']}".lstrip("/")
            kinds = {
                kind: _resource(api_version, kind, entry["resource"], entry.get("scope") == "Namespaced", entry)
                for entry in version.get("resources") or []
                if (kind := dig(entry, "responseKind", "kind"))
            }
            catalogue[api_version] = None if version.get("freshness") == "Stale" else kinds
    return catalogue


def _versions_in(answer: Manifest) -> list[str]:
    versions = list(answer.get("versions") or [])
    for group in answer.get("groups") or []:
        offered = [group.get("preferredVersion"), *group["versions"]]
        versions += dict.fromkeys(version["groupVersion"] for version in offered if version)
    return versions


def _kinds_or_none(sender: Sender, api_version: str) -> dict[str, Resource] | None:
    try:
        return _kinds_in(sender, api_version)
    except GroupUnavailable:
        return None


def _kinds_in(sender: Sender, api_version: str) -> dict[str, Resource]:
    request = ApiRequest("GET", _root(api_version), timeout=15)
    try:
        answer = _ask_group(sender, request)
    except (NotFound, NotServed):
        return {}
    except ApiError as error:
        message = f"the API {api_version} is registered but unavailable: {error.message}"
        raise GroupUnavailable(error.status, error.status_reason, message) from None
    return {
        entry["kind"]: _resource(api_version, entry["kind"], entry["name"], entry["namespaced"], entry)
        for entry in answer.get("resources") or []
        if "/" not in entry["name"]
    }


def _ask_group(sender: Sender, request: ApiRequest) -> Manifest:
    brief = replace(sender, retry_timeout=min(sender.retry_timeout, _GROUP_RETRY_TIMEOUT))
    try:
        return brief.json(request)
    except (NotFound, NotServed):
        raise
    except ClusterError:
        # The whole server may be down rather than this group, so wait for it with the full retry time-out.
        sender.send(ApiRequest("GET", "/version", needs_ready_server=True))
        return brief.json(request)


def _resource(api_version: str, kind: str, plural: str, namespaced: bool, entry: Manifest) -> Resource:
    verbs, short_names = frozenset(entry.get("verbs") or ()), tuple(entry.get("shortNames") or ())
    return Resource(api_version, _group(api_version), kind, plural, namespaced, verbs, short_names)


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@functools.lru_cache
def _path_segment(text: str) -> str:
    """Returns the text escaped for a URL. "." and ".." would lead to another path, so the server gets a bad name."""
    return quote(text, safe=":@") if text.strip(".") else text.replace(".", "%252E")


@functools.lru_cache
def _root(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"
