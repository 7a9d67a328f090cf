"""Bundles, their versions and their override keys, as text and as JSON."""

from collections.abc import Iterator, Sequence

from planner.cli.output.terminal import paint, printable
from planner.documents.validate import Schema, load_schema
from planner.kube.objects import Manifest
from planner.render.bundles.bundle import Bundle
from planner.render.overrides import SCHEMA, overrides_name
from planner.render.schema import described_keys, exists_in


def bundles_document(bundles: Sequence[Bundle]) -> Manifest:
    return {
        "bundles": [_bundle(bundle) for bundle in bundles],
        "overrides": _overrides(overrides_name("<release>"), load_schema(SCHEMA), ()),
    }


def _bundle(bundle: Bundle) -> Manifest:
    components = bundle.components()
    versions = [version.name for version in bundle.release_versions()]
    overrides = [_overrides(each.name, bundle.read_schema(each.schema), versions) for each in bundle.overrides]
    if bundle.override_keys:
        overrides.append(_overrides(overrides_name("<release>"), {"properties": bundle.override_keys}, versions))
    return {
        "name": bundle.name,
        "description": bundle.description,
        "apiVersion": bundle.api_version,
        "kind": bundle.kind,
        "versions": versions,
        "components": [{"name": each.name, "versions": [it.name for it in each.versions]} for each in components],
        "overrides": overrides,
    }


def _overrides(name: str, schema: Schema, versions: Sequence[str]) -> Manifest:
    keys = [
        {
            "name": key,
            "description": str(rule.get("description", "")),
            "choices": rule.get("enum"),
            "default": rule.get("default"),
            "versions": [version for version in versions if exists_in(rule, version)] if versions else None,
        }
        for key, rule in described_keys(schema)
    ]
    return {"configMap": name, "keys": keys}


def bundles_text(document: Manifest) -> Iterator[str]:
    for bundle in document["bundles"]:
        yield f"{paint(bundle['name'], bold=True)}  {printable(bundle['description'])}".rstrip()
        yield printable(f"  resource   {bundle['kind']} ({bundle['apiVersion']})")
        yield printable(f"  versions   {', '.join(bundle['versions'])}")
        for component in bundle["components"]:
            if component["versions"]:
                yield printable(f"  component  {component['name']}: {', '.join(component['versions'])}")
        for overrides in bundle["overrides"]:
            yield from _overrides_text(overrides, bundle["versions"])
        yield ""
    yield paint("every release", bold=True)
    yield from _overrides_text(document["overrides"], None)


def _overrides_text(overrides: Manifest, versions: Sequence[str] | None) -> Iterator[str]:
    yield printable(f"  overrides  ConfigMap {overrides['configMap']}")
    for key in overrides["keys"]:
        notes = [" | ".join(map(str, key["choices"]))] if key["choices"] else []
        if key["default"] is not None:
            notes.append(f"default {key['default']}")
        if key["versions"] and key["versions"] != versions:
            first, last = key["versions"][0], key["versions"][-1]
            notes.append(f"{first} only" if first == last else f"{first} to {last}")
        yield f"    {paint(key['name'], 'cyan')}" + (f"  {paint('; '.join(notes), dim=True)}" if notes else "")
        if key["description"]:
            yield printable(f"      {key['description']}")
