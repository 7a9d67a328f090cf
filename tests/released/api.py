"""A sandbox's API server, reached without planner's own client, so that these tests outlast changes to it."""

import json
import re
from urllib.parse import urlencode

import urllib3


class Api:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._pool = urllib3.PoolManager(maxsize=4, ca_certs=str(sandbox.certificate_authority))

    def get(self, manifest):
        return self._send("GET", _path(manifest), absent_is_fine=True)

    def list(self, api_version, kind, namespace=None, **query):
        items = self._send("GET", _collection(api_version, kind, namespace), query=query)["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def create(self, manifest, manager="kubectl-create"):
        path = _path(manifest).rpartition("/")[0]
        return self._send("POST", path, manifest, query={"fieldManager": manager})

    def patch(self, manifest, body, manager="kubectl-patch"):
        query = {"fieldManager": manager}
        return self._send("PATCH", _path(manifest), body, query=query, content_type="application/merge-patch+json")

    def delete_all(self, api_version, kind, namespace):
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        self._send("DELETE", _collection(api_version, kind, namespace), options)

    def _send(self, method, path, body=None, *, query=None, content_type="application/json", absent_is_fine=False):
        url = f"{self._sandbox.server}{path}?{urlencode(query or {})}"
        headers = {"Authorization": f"Bearer {self._sandbox.token}", "Content-Type": content_type}
        # The DaemonSet controller compares a ControllerRevision's data byte by byte, so it is spelled as Go spells it.
        text = body and json.dumps(body, separators=(",", ":"), sort_keys=True)
        answer = self._pool.request(method, url, body=text, headers=headers)
        if answer.status == 404 and absent_is_fine:
            return None
        assert answer.status < 300, f"{method} {path}: {answer.data.decode()}"
        return answer.json()


def thing(api_version, kind, name, namespace=None, /, **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | body.pop("metadata", {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def _path(manifest):
    metadata = manifest["metadata"]
    return f"{_collection(manifest['apiVersion'], manifest['kind'], metadata.get('namespace'))}/{metadata['name']}"


def _collection(api_version, kind, namespace):
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    return root + (f"/namespaces/{namespace}" if namespace else "") + f"/{plural(kind)}"


def plural(kind):
    return re.sub("ys$", "ies", re.sub("ss$", "sse", kind.lower()) + "s")
