"""Creates the primary fileset of IBM's CSI driver through the storage GUI. What exists already is left as it is.

Its one argument is the task as JSON, which job.yaml.j2 writes. It uses only Python's own library.
"""

import base64
import json
import ssl
import sys
import time
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote

FILESET_EXISTS, DIRECTORY_EXISTS = "EFSSP1102C", "EFSSG0762C"
NO_FILESET = "Invalid value in 'filesetName'"


class TaskError(Exception):
    """What stops the task, in words for the user."""


class RefusedError(TaskError):
    """The GUI has taken the login, and answered the request with an error."""


class Gui:
    """The REST API of one storage cluster."""

    def __init__(self, cluster: dict[str, Any]) -> None:
        self.id, self.secret, self.hosts = cluster["id"], cluster["secret"], cluster["hosts"]
        user, password = (Path(cluster["login"], key).read_bytes() for key in ("username", "password"))
        self.login = base64.b64encode(user.strip() + b":" + password.removesuffix(b"\n")).decode()
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if cluster["authorities"]:
            self.tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The GUI's own certificate may stand for a CA.
            for file in Path(cluster["authorities"]).glob("[!.]*"):
                self.tls.load_verify_locations(file)
        else:
            self.tls.check_hostname, self.tls.verify_mode = False, ssl.CERT_NONE

    def connect(self) -> HTTPSConnection:
        """Returns a connection to the first host that answers. No login has been sent at this point."""
        problems = []
        for host in self.hosts:
            connection = HTTPSConnection(host["name"], host["port"], timeout=60, context=self.tls)
            try:
                connection.connect()
                return connection
            except OSError as error:
                problems.append(f"{host['name']}:{host['port']}: {error}")
        raise TaskError(f"no GUI of cluster {self.id} can be reached: {'; '.join(problems)}")

    def call(self, method: str, path: str, body: object = None) -> Any:
        connection = self.connect()
        json_type = "application/json"
        headers = {"Authorization": f"Basic {self.login}", "Content-Type": json_type, "Accept": json_type}
        try:
            connection.request(method, f"/scalemgmt/v2/{path}", None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        finally:
            connection.close()
        if response.status in (401, 403):
            raise TaskError(
                f"the GUI of cluster {self.id} refused the login in the Secret {self.secret} ({response.status}). "
                "It was sent once, since more tries lock the user. Correct it, or have the user unlocked"
            )
        if response.status >= 300:
            raise RefusedError(f"cluster {self.id} answered {method} {path} with {response.status}: {text[:500]}")
        return json.loads(text)

    def change(self, path: str, body: object, unless: str | None = None) -> bool:
        """Waits for the GUI's job. Returns False if that failed with the code `unless`, since the work was done."""
        answer = self.call("POST", path, body)
        if answer["status"]["code"] not in (201, 202):
            return True
        pause, query = 2, f"jobs/{answer['jobs'][0]['jobid']}?fields=:all:"
        while (job := self.call("GET", query)["jobs"][0])["status"] == "RUNNING":
            time.sleep(pause)
            pause = min(pause * 2, 16)
        if job["status"] in ("COMPLETED", "UNKNOWN"):
            return True
        said = " ".join(job.get("result", {}).get("stderr") or [job["status"]])
        if unless and unless in said:
            return False
        raise TaskError(f"cluster {self.id} failed to carry out POST {path}: {said}")

    def mount_of(self, filesystem: str) -> Any:
        return self.call("GET", path_of(filesystem))["filesystems"][0]["mount"]

    def fileset(self, filesystem: str, name: str) -> Any:
        """Returns the fileset's settings, or None if there is none of that name."""
        try:
            return self.call("GET", path_of(filesystem, "filesets", name))["filesets"][0]["config"]
        except RefusedError as error:
            if NO_FILESET in str(error).replace("\\u0027", "'"):
                return None
            raise


def path_of(*parts: str) -> str:
    return "/".join(("filesystems", *(quote(part, safe="") for part in parts)))


def create_fileset(owner: Gui, filesystem: str, task: dict[str, Any]) -> None:
    name, mount_point = task["fileset"], owner.mount_of(filesystem)["mountPoint"]
    if (config := owner.fileset(filesystem, name)) is None:
        wanted = {"filesetName": name, "inodeSpace": "new", "comment": task["comment"]}
        limits = {"maxNumInodes": task["inodeLimit"], "allocInodes": "1024"} if task["inodeLimit"] else {}
        if owner.change(path_of(filesystem, "filesets"), wanted | limits, unless=FILESET_EXISTS):
            print(f"created the fileset {name} in {filesystem} on cluster {owner.id}")
        if (config := owner.fileset(filesystem, name)) is None:
            raise TaskError(f"cluster {owner.id} does not list the new fileset {name}")
    if task["comment"] not in config.get("comment", ""):
        raise TaskError(
            f"the fileset {name} in {filesystem} was not made for this driver, so it is left alone. Name another in "
            "primaryFset; or, if you made it for the driver yourself, remove createPrimaryFileset"
        )
    if config.get("path", "") in ("", "--"):
        link = f"{mount_point.rstrip('/')}/{name}"
        owner.change(path_of(filesystem, "filesets", name, "link"), {"path": link})
        print(f"linked it at {link}")


def wait_until_listed(primary: Gui, filesystem: str, name: str) -> None:
    """A cluster learns of a fileset in a file system that it mounts from another only when its GUI looks again."""
    if primary.fileset(filesystem, name) is None:
        primary.call("POST", "refreshTask/enqueue?taskId=FILESETS&maxDelay=0")
        for _ in range(30):
            if primary.fileset(filesystem, name) is not None:
                return
            time.sleep(2)
        raise TaskError(f"cluster {primary.id} still does not list the fileset {name}")


def run(task: dict[str, Any]) -> None:
    guis = {cluster["id"]: Gui(cluster) for cluster in task["clusters"]}
    for gui in guis.values():
        if (found := str(gui.call("GET", "cluster")["cluster"]["clusterSummary"]["clusterId"])) != gui.id:
            raise TaskError(f"the GUI that is listed for cluster {gui.id} belongs to cluster {found}")
    primary, owner, name = guis[task["primary"]], guis[task["owner"]], task["fileset"]
    create_fileset(owner, primary.mount_of(task["filesystem"])["remoteDeviceName"].rpartition(":")[2], task)
    if owner is not primary:
        wait_until_listed(primary, task["filesystem"], name)
    directory = path_of(task["filesystem"], "directory", f"{name}/.volumes")
    if primary.change(directory, {"uid": "0", "gid": "0"}, unless=DIRECTORY_EXISTS):
        print(f"created the directory {name}/.volumes")
    print(f"the fileset {name} is ready")


if __name__ == "__main__":
    try:
        run(json.loads(sys.argv[1]))
    except (TaskError, OSError, HTTPException) as problem:
        sys.exit(f"error: {problem}")
    except (LookupError, TypeError, ValueError) as problem:
        sys.exit(f"error: the GUI gave an answer that this script does not understand ({problem!r})")
