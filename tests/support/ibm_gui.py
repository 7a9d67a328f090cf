"""A mock of the REST API of IBM Storage Scale's GUI on loopback, and a way to run the fileset's Job against it."""

import base64
import json
import ssl
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

USER, PASSWORD = "csi-admin", "not-a-real-password"


@dataclass
class Storage:
    """One file system, which more than one cluster may mount."""

    name: str = "fs1"
    filesets: dict = field(default_factory=dict)  # Each has the body that created it, and later its `path`.
    directories: dict = field(default_factory=dict)
    changes: list = field(default_factory=list)  # The requests that changed something, in order.


class Gui:
    """The GUI of one cluster. With `mounted_as`, it mounts the storage from another cluster under that name."""

    def __init__(self, cluster_id, storage, authority, *, mounted_as=None):
        self.id, self.storage, self.filesystem = cluster_id, storage, mounted_as or storage.name
        self.requests, self.refused_logins, self.failing_job = [], 0, None
        self._lists_filesets, self._jobs = not mounted_as, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*authority.issue(f"gui-{cluster_id}", hosts=["127.0.0.1"]))
        self._server.socket, self._server.gui = tls.wrap_socket(self._server.socket, server_side=True), self
        self.address = {"guiHost": "127.0.0.1", "guiPort": self._server.server_port}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, path, login, body):
        """Returns the HTTP status and the reply."""
        if login != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            self.refused_logins += 1
            return _error(401, "Unauthorized")
        self.requests.append((method, path))
        storage = self.storage
        match [method, *map(unquote, path.partition("?")[0].removeprefix("/scalemgmt/v2/").split("/"))]:
            case ["GET", "cluster"]:
                return 200, {"cluster": {"clusterSummary": {"clusterId": int(self.id)}}}
            case ["GET", "jobs", number]:
                return 200, {"jobs": [self._jobs[int(number) - 1]]}
            case ["POST", "refreshTask", "enqueue"]:
                self._lists_filesets = True
                return 200, {"status": {"code": 200}}
            case ["GET", "filesystems", self.filesystem]:
                mount = {"mountPoint": f"/ibm/{self.filesystem}", "remoteDeviceName": f"owner:{storage.name}"}
                return 200, {"filesystems": [{"mount": mount}]}
            case ["GET", "filesystems", self.filesystem, "filesets", name]:
                if name not in storage.filesets or not self._lists_filesets:
                    return _error(400, "Invalid value in 'filesetName'")
                config = {key: storage.filesets[name].get(key, "--") for key in ("path", "comment")}
                return 200, {"filesets": [{"filesetName": name, "config": config}]}
            case ["POST", "filesystems", self.filesystem, "filesets"]:
                return self._job(path, body, storage.filesets, body["filesetName"], dict(body), "EFSSP1102C exists")
            case ["POST", "filesystems", self.filesystem, "filesets", name, "link"]:
                return self._job(path, body, storage.filesets[name], "path", body["path"], "it is linked already")
            case ["POST", "filesystems", self.filesystem, "directory", name]:
                return self._job(path, body, storage.directories, name, body, "EFSSG0762C exists")
        return _error(404, "no such thing")

    def _job(self, path, body, table, key, value, if_there):
        if error := self.failing_job or (key in table and if_there):
            self._jobs.append({"status": "FAILED", "result": {"stderr": [error]}})
        else:
            table[key] = value
            self.storage.changes.append((self.id, path, body))
            self._jobs.append({"status": "COMPLETED"})
        return 202, {"status": {"code": 202}, "jobs": [{"jobid": len(self._jobs)}]}


def _error(code, message):
    return code, {"status": {"code": code, "message": message}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        code, reply = self.server.gui.answer(self.command, self.path, self.headers["Authorization"], body)
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


def run_job(release, folder):
    """Runs the rendered Job's command as a kubelet would, with the release's Secrets and ConfigMaps under `folder`."""
    by_name = {(each["kind"], each["metadata"]["name"]): each for each in release.objects}
    (pod,) = (each["spec"]["template"]["spec"] for each in release.objects if each["kind"] == "Job")
    (container,) = pod["containers"]
    paths = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    for volume in pod["volumes"]:
        secret = volume.get("secret")
        source = by_name[("Secret", secret["secretName"]) if secret else ("ConfigMap", volume["configMap"]["name"])]
        mounted = folder / paths[volume["name"]].lstrip("/")
        (mounted / "..data").mkdir(parents=True, exist_ok=True)
        for key, value in source["stringData" if secret else "data"].items():
            (mounted / key).write_text(value)
    arguments = [each.replace('"/run/', f'"{folder}/run/') for each in container["args"]]
    command = [each.replace("$$", "$") for each in (*container["command"][1:], *arguments)]
    return subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=120)
