"""`plan --save` and `apply --plan`: a command line and its plans into a file, and back."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from planner import __version__
from planner.cli.connection import Connection
from planner.cli.inputs import Inputs
from planner.cli.output.plan_json import plan_document
from planner.cli.output.terminal import printable, say
from planner.cli.planning import plan_documents
from planner.cli.running import Manner, carry_out
from planner.errors import PlannerError
from planner.kube.objects import Manifest
from planner.plan import saved
from planner.plan.settings import Settings
from planner.plan.staleness import stale_reasons
from planner.render.request import RenderOptions

if TYPE_CHECKING:
    from planner.survey.sites import Site

_MOST_LISTED = 20
_SETTING_OF_OPTION = {
    **{name: name for name in ("timeout", "grace", "soak", "pause_after_canary", "nodes")},
    "rollout": "native",
    "on_failure": "restore",
}


def save_plan(
    path: Path, sites: Sequence["Site"], inputs: Inputs, connection: Connection, targets: Mapping[str, str]
) -> None:
    bundle = inputs.options.bundle
    content = {
        "planner": __version__,
        "inputs": {
            "files": [_seen_from(path, file) for file in inputs.files],
            "bundle": bundle and _seen_from(path, str(bundle)),
        },
        "options": {"version": inputs.options.version, "resolve": dict(connection.resolve), "contexts": dict(targets)},
        "settings": saved.settings_content(sites[0].plan.settings),
        "clusters": [_entry(site) for site in sites],
    }
    saved.write_plan(path, content)
    has_secrets = any(saved.secret_pins(site.plan) for site in sites)
    say(printable(f"Saved to {path}.") + (f" {saved.SECRETS_NOTE}" if has_secrets else ""), err=True)


def apply_saved(
    path: Path, given: Inputs, connection: Connection, targets: Mapping[str, str], settings: Settings, manner: Manner
) -> int:
    """Options on the command line go over the saved ones; the outcome must still be the saved plan."""
    content = saved.read_plan(path)
    entries = {entry["target"]: entry for entry in content["clusters"]}

    def verify(site: "Site") -> None:
        stranger = [f"the target cluster {site.target} is not in the plan"]
        found = stale_reasons(entries[site.target], site.plan) if site.target in entries else stranger
        if site.target is None:
            gone = entries.keys() - {None, *(target.id for target in site.plan.release.targets)}
            found += [f"the target cluster {target} has left the inputs" for target in sorted(gone)]
        if found:
            is_estimate = entries.get(site.target, {}).get("estimate", False)
            raise _stale(path, site.target, found, content["planner"], is_estimate=is_estimate)

    inputs, options = _inputs(path, content, given), content["options"]
    connection = replace(connection, resolve={**options["resolve"], **connection.resolve})
    settings = _settings(saved.settings_from(content["settings"]), settings)
    with plan_documents(
        inputs.read(), inputs.options, connection, settings, {**options["contexts"], **targets}
    ) as sites:
        return carry_out(sites, manner, verify)


def _entry(site: "Site") -> Manifest:
    return {
        "target": site.target,
        "cluster": asdict(site.plan.snapshot.cluster),
        **plan_document([(site.target, site.plan)]),
        "secrets": {"note": saved.SECRETS_NOTE, "pinned": saved.secret_pins(site.plan)},
        "objects": saved.object_digests(site.plan),
    }


def _seen_from(plan: Path, file: str) -> str:
    """A pipe, such as the shell's `<(...)`, cannot be read again any more than standard input can."""
    path = Path(file)
    if file in ("-", "/dev/stdin") or file.startswith("/dev/fd/") or not (path.is_file() or path.is_dir()):
        return "-"
    relative = Path(os.path.relpath(path.parent.resolve() / path.name, plan.parent.resolve())).as_posix()
    return "./-" if relative == "-" else relative


def _inputs(path: Path, content: Manifest, given: Inputs) -> Inputs:
    files, bundle = content["inputs"]["files"], content["inputs"]["bundle"]
    if "-" in files and not given.files:
        raise PlannerError(f"{path} was made from standard input", remedy="give all of its input again with -f")
    release, options = content["clusters"][0]["release"], given.options
    return Inputs(
        given.files or tuple(str(path.parent / file) for file in files),
        RenderOptions(
            release=options.release or release["name"],
            namespace=options.namespace or release["namespace"],
            version=options.version or content["options"]["version"],
            bundle=options.bundle or (path.parent / bundle if bundle else None),
        ),
    )


def _settings(stored: Settings, given: Settings) -> Settings:
    source = click.get_current_context().get_parameter_source
    typed = [name for option, name in _SETTING_OF_OPTION.items() if source(option) is not ParameterSource.DEFAULT]
    settings = replace(stored, accept=(*stored.accept, *given.accept), **{name: getattr(given, name) for name in typed})
    if settings.native and (settings.pause_after_canary or settings.nodes):
        raise click.UsageError("a native rollout cannot stop part-way; leave out --pause-after-canary and --nodes")
    return settings


def _stale(path: Path, target: str | None, found: list[str], saved_by: str, *, is_estimate: bool) -> PlannerError:
    lines = found[:_MOST_LISTED] + ([f"and {len(found) - _MOST_LISTED} more"] if found[_MOST_LISTED:] else [])
    if saved_by != __version__:
        lines.append(f"it was saved by planner {saved_by}, and this is {__version__}")
    where = f" for the target cluster {target}; nothing was written there" if target else "; nothing was written"
    listing = "".join(f"\n  - {line}" for line in lines)
    advice = ". This one is an estimate: if the next is refused alike, make it with the credentials that apply it"
    return PlannerError(f"{path} is stale{where}:{listing}", remedy=saved.PLAN_AGAIN + advice * is_estimate)
