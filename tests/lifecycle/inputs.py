"""The release that the sequences apply: its inputs, their manifests, and how an outsider reads them back."""

import base64
from typing import NamedTuple

from planner.kube.objects import dig

RELEASE = "app"
NODE_COUNT = 4
POOL_LABEL = "example.test/pool"
SYSTEM_POOL = "system"  # The Deployment's. No move harms its node.

AGENT, WEB = "DaemonSet/agent", "Deployment/web"
SETTINGS, CREDENTIALS, TOKEN, EXTRA = "ConfigMap/settings", "Secret/credentials", "Secret/token", "ConfigMap/extra"
KEYS = (SETTINGS, CREDENTIALS, TOKEN, EXTRA, AGENT, WEB)


class Agent(NamedTuple):
    """What matters of the DaemonSet."""

    image: str
    max_unavailable: int | str
    reads: tuple[str, ...]

    @property
    def budget(self):
        return NODE_COUNT if self.max_unavailable == "100%" else self.max_unavailable


class Input(NamedTuple):
    """A pod crashes if its image, or a value that it starts with, has "crash" in it. None leaves an object out."""

    image: str = "v1"
    max_unavailable: int | str = 1
    web: str | None = "v1"  # The image of a Deployment, a sync-wave after the DaemonSet.
    setting: str = "s1"
    password: str = "p1"
    token: str | None = None  # A Secret that the DaemonSet reads for as long as the input has it.
    extra: str | None = None  # A ConfigMap that nothing reads.

    def contents(self):
        """Returns what `content_of` reads from each of its objects."""
        agent = Agent(self.image, self.max_unavailable, (SETTINGS, CREDENTIALS, *([TOKEN] if self.token else [])))
        values = (self.setting, self.password, self.token, self.extra, agent, self.web)
        return {key: value for key, value in zip(KEYS, values, strict=True) if value}

    def __repr__(self):
        given = (f"{name}={value!r}" for name, value in self._asdict().items() if value != self._field_defaults[name])
        return f"Input({', '.join(given)})"


def image_name(tag):
    return f"example.test/app:{tag}"


def manifest_of(key, content, namespace, pool):
    kind, name = key.split("/")
    metadata = {"name": name, "namespace": namespace}
    if key not in (AGENT, WEB):
        value = base64.b64encode(content.encode()).decode() if kind == "Secret" else content
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": {"value": value}}
    if key == AGENT:
        container = {"image": image_name(content.image), "env": [*map(_variable, content.reads)]}
        spec = {
            "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": content.max_unavailable}}
        }
    else:
        container, spec, pool = {"image": image_name(content)}, {"replicas": 1}, SYSTEM_POOL
        metadata["annotations"] = {"argocd.argoproj.io/sync-wave": "1"}
    pod = {"nodeSelector": {POOL_LABEL: pool}, "containers": [{"name": "main", **container}]}
    spec["selector"] = {"matchLabels": {"app": name}}
    spec["template"] = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


def content_of(manifest):
    kind = manifest["kind"]
    if kind in ("ConfigMap", "Secret"):
        value = dig(manifest, "data", "value", default="")
        return base64.b64decode(value).decode() if kind == "Secret" else value
    image, reads = image_and_reads(manifest["spec"]["template"]["spec"])
    if kind == "Deployment":
        return image
    return Agent(image, dig(manifest, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable"), reads)


def image_and_reads(pod_spec):
    (container,) = pod_spec["containers"]
    names = {variable["name"] for variable in container.get("env", ())}
    return container["image"].rpartition(":")[2], tuple(key for key in KEYS if _variable_name(key) in names)


def _variable(key):
    kind, name = key.split("/")
    field = "secretKeyRef" if kind == "Secret" else "configMapKeyRef"
    return {"name": _variable_name(key), "valueFrom": {field: {"name": name, "key": "value"}}}


def _variable_name(key):
    return key.partition("/")[2].upper()
