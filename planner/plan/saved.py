"""The plan file: what it pins, and how it is read and written. schemas/plan.json describes it."""

import hashlib
import json
import os
from collections.abc import Collection
from pathlib import Path

from planner.diff.masking import masked
from planner.documents.document import Document
from planner.documents.limits import MAX_INPUT_BYTES, refusal
from planner.documents.parse import parse
from planner.documents.validate import load_schema, validate
from planner.documents.write import to_yaml
from planner.errors import InputError, Location, PlannerError
from planner.kube.objects import Manifest, Ref, dig, is_secret
from planner.plan.plan import Plan
from planner.plan.settings import Settings

API_VERSION = "planner.dev/v1"
KIND = "Plan"
SECRETS_NOTE = "A Secret is pinned by its keys and live version only. Its values are read from the inputs again."
PLAN_AGAIN = "make and review a new plan with `planner plan --save`"

_HEADER = (
    "# Made by `planner plan --save`, for `planner apply --plan`. To change it, change the inputs and plan again.\n"
)
_SETTINGS = {
    "accept": "accept",
    "timeoutSeconds": "timeout",
    "graceSeconds": "grace",
    "soakSeconds": "soak",
    "pauseAfterCanary": "pause_after_canary",
    "nodes": "nodes",
    "nativeRollout": "native",
    "restoreOnFailure": "restore",
}


def settings_content(settings: Settings) -> Manifest:
    return {key: getattr(settings, name) for key, name in _SETTINGS.items()}


def settings_from(content: Manifest) -> Settings:
    values = {name: content[key] for key, name in _SETTINGS.items()}
    return Settings(accept=tuple(values.pop("accept")), **values)


def object_digests(plan: Plan) -> dict[str, str]:
    """Of rendered objects, not of input files: a comment may change, and a custom resource may hold credentials."""
    secret_env = plan.release.rules.secret_env
    return {label(Ref.of(manifest)): _digest(masked(manifest, secret_env)) for manifest in plan.release.objects}


def secret_pins(plan: Plan) -> dict[str, Manifest]:
    """The Secrets that the plan writes, keeps or deletes, and those whose values may reach a pod's env."""
    snapshot, release = plan.snapshot, plan.release
    states = {c.ref: (c.desired, c.live) for c in snapshot.comparisons}
    states |= {Ref.of(live): (live, live) for live in snapshot.leftovers}
    for ref in (needed.address.ref for needed in release.prerequisites if release.rules.secret_env):
        if live := snapshot.looked_up.get(ref):
            states.setdefault(ref, (live, live))
    return {
        label(ref): {
            "keys": sorted(wanted["data"]) if isinstance(wanted.get("data"), dict) else [],
            "liveVersion": dig(live, "metadata", "resourceVersion"),
        }
        for ref, (wanted, live) in sorted(states.items())
        if is_secret(ref)
    }


def label(ref: Ref) -> str:
    return str(ref._replace(kind=f"{ref.kind}.{ref.group}".rstrip(".")))


def write_plan(path: Path, content: Manifest) -> None:
    """All or nothing, and only what can be read back."""
    text = _HEADER + to_yaml({"apiVersion": API_VERSION, "kind": KIND, **content, "checksum": _checksum(content)})
    try:
        parse(text, str(path))
    except InputError as error:
        problem = f"the plan is too large to save: {error.problems[0].message}"
        raise PlannerError(problem, remedy="split the release in two") from None
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PlannerError(f"cannot write {path}: {error.strerror}", remedy="give --save another path") from None


def read_plan(path: Path) -> Manifest:
    document = _plan_document(path)
    if (version := document.content.get("apiVersion")) != API_VERSION:
        problem = f"this plan has the format {version}, and this planner reads {API_VERSION}"
        raise refusal(document.locate(("apiVersion",)), problem, f"upgrade planner, or {PLAN_AGAIN}")
    if problems := validate(document, load_schema("plan.json")):
        raise InputError(problems)
    if document.content["checksum"] != _checksum(document.content):
        raise refusal(document.locate(("checksum",)), "the plan has been edited since it was saved", PLAN_AGAIN)
    return document.content


def check_destination(path: Path, inputs: Collection[str]) -> None:
    """A slip in --save must not cost a file, or turn the plan into one of its own inputs."""
    for given in inputs:
        if given not in ("", "-") and path.resolve().is_relative_to(Path(given).resolve()):
            raise PlannerError(f"{path} would be read as input with -f {given}", remedy="save the plan elsewhere")
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size):
            _plan_document(path)
    except (InputError, OSError):
        raise PlannerError(f"{path} exists and is not a plan", remedy="give --save another path") from None


def _plan_document(path: Path) -> Document:
    try:
        if path.exists() and not path.is_file():
            raise refusal(Location(str(path)), "it is not a regular file", "name the file that --save wrote")
        with path.open("rb") as stream:
            documents = parse(stream.read(MAX_INPUT_BYTES + 1), str(path))
    except OSError as error:
        raise refusal(Location(str(path)), f"cannot read it: {error.strerror}", "check the path") from None
    if len(documents) != 1 or dig(documents[0].content, "kind") != KIND or "metadata" in documents[0].content:
        raise refusal(Location(str(path), 1), "this is not a saved plan", "give manifests with -f instead")
    return documents[0]


def _checksum(content: Manifest) -> str:
    """It leaves out the inputs' paths, which must be mended by hand when the file moves."""
    return _digest({k: v for k, v in content.items() if k not in ("apiVersion", "kind", "inputs", "checksum")})


def _digest(value: object) -> str:
    # 600.0 and 600 are one number to YAML as Kubernetes reads it.
    plain = json.loads(json.dumps(value), parse_float=lambda text: int(f) if (f := float(text)).is_integer() else f)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:32]
