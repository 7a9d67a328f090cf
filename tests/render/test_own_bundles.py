"""Bundles given with --bundle."""

import json
from dataclasses import replace

import pytest
from jsonschema import Draft202012Validator

from planner.documents.package_data import package_folder
from planner.documents.write import to_yaml
from planner.errors import InputError, PlannerError
from planner.health.rules import HealthRule
from planner.kube.objects import Address, Ref
from planner.render.bundles.bundle import built_in_bundles, load_bundle
from planner.render.bundles.starter import start_bundle
from planner.render.release import TargetCluster
from planner.render.render import render
from tests.render.helpers import (
    OPENSHIFT,
    config_map,
    facts_for,
    giving,
    manifest,
    rendered,
    rendered_on,
    request_for,
    thing,
    write_bundle,
)


@pytest.mark.parametrize("bundle", built_in_bundles(), ids=lambda bundle: bundle.name)
def test_built_in_bundles_keep_to_the_format(bundle):
    assert load_bundle(bundle.folder).versions == bundle.versions


@pytest.mark.parametrize("path", sorted(package_folder("schemas").glob("*.json")), ids=lambda path: path.name)
def test_planners_own_schemas_are_valid(path):
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    assert not list(meta.iter_errors(json.loads(path.read_text())))


def test_a_new_bundle_works(planner, tmp_path):
    assert planner("bundles", "init", "My Disk", cwd=tmp_path).code == 0
    assert (
        planner("bundles", "check", "My Disk", cwd=tmp_path).out
        == "my-disk 1.0.0: 7 objects\nmy-disk 1.1.0: 7 objects\n"
    )
    listed = planner("images", "--bundle", "My Disk", "-f", "My Disk/examples", "--version", "1.0.0", cwd=tmp_path)
    assert "registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.13.0" in listed.out.splitlines()


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "mine").write_text("x")
    with pytest.raises(PlannerError, match="not an empty folder"):
        start_bundle(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_the_list_of_bundles(planner):
    listed = {bundle["name"]: bundle for bundle in planner("bundles", "-o", "json").json()["bundles"]}
    keys = {key["name"]: key for key in listed["ibm-spectrum-scale"]["overrides"][0]["keys"]}
    assert keys["VAR_DRIVER_PRIMARY_FILESYSTEM"]["versions"] == ["2.14.1", "2.14.2", "2.14.3"]
    text = planner("bundles").out
    assert "v4.14.0, v4.15.0, v4.16.0" in text
    assert "imageRegistry" in text


BROKEN = {
    "rename it to 'overrides'": {"overides": []},
    "has no file ../main.yaml.j2": {"templates": ["../main.yaml.j2"]},
    "not newer than": {"versions": [{"version": "2.0.0"}, {"version": "1.0.0"}]},
    "schema.yaml:1: invalid schema": {"schema": {"type": "text"}},
    "a bundle can read no other": {"schema": {"$ref": "other.json"}},
    "is not defined in this file": {"schema": {"properties": {"a": {"$ref": "#/$defs/missing"}}}},
    "too much time or memory": {"schema": {"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}}},
    "main.yaml.j2:1: in what this gives, metadata.name is missing": {"template": "{apiVersion: v1, kind: Pod}"},
    "main.yaml.j2:6: ConfigMap things/out is also rendered": {"template": "---\n".join([giving("{}")] * 2)},
    "gives no objects": {"template": ""},
    "rename it to 'wave'": {"template": giving("{}") + "planner: {wav: 1}"},
    "rules.yaml.j2:1: in what this gives": {"files": {"rules.yaml.j2": "soak: long"}},
    "is not a version": {"schema": {"properties": {"a": {"x-since": "soon"}}}},
}


@pytest.mark.parametrize("words", BROKEN)
def test_a_broken_bundle(tmp_path, words):
    write_bundle(tmp_path, **{"template": giving("{}"), **BROKEN[words]})
    with pytest.raises(PlannerError, match=words):
        rendered(thing(), bundle=tmp_path)


def test_a_bundle_without_its_resource_is_an_error(tmp_path):
    with pytest.raises(PlannerError, match="has no Thing"):
        rendered(config_map("a"), release="x", bundle=write_bundle(tmp_path, giving("{}")))


def test_links_do_not_lead_out_of_the_bundle(tmp_path):
    (tmp_path / "outside.j2").write_text("marker")
    folder = write_bundle(tmp_path / "bundle", '{% include "up/outside.j2" %}')
    (folder / "up").symlink_to(tmp_path)
    with pytest.raises(InputError, match="neither in the bundle"):
        rendered(thing(), bundle=folder)
    (folder / "link.j2").symlink_to(tmp_path / "outside.j2")
    with pytest.raises(InputError, match="only plain files in its own folder"):
        rendered(thing(), bundle=folder)


SECRET_LOOKUP = {"lookups.yaml.j2": "token: {apiVersion: v1, kind: Secret, namespace: things, name: s}"}


def test_a_built_in_bundle_sees_the_secret_that_will_be_live(tmp_path, monkeypatch):
    bundle = replace(load_bundle(write_bundle(tmp_path, giving("{{ secrets.token }}"), SECRET_LOOKUP)), built_in=True)
    monkeypatch.setattr("planner.render.bundles.bundle.built_in_bundles", lambda: (bundle,))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    live = manifest("v1", "Secret", "s", "things", data={"a": "bGl2ZQ=="})
    assert rendered_on(request_for(thing()), live).objects[0]["data"] == {"a": "live"}
    given = live | {"stringData": {"a": "given"}}
    assert rendered_on(request_for(thing(), given), live).objects[0]["data"] == {"a": "given"}


def test_a_users_bundle_sees_no_secret(tmp_path):
    secret = manifest("v1", "Secret", "s", "things", stringData={"a": "marker"})
    request = request_for(thing(), secret, bundle=write_bundle(tmp_path, giving("{{ secrets }}"), SECRET_LOOKUP))
    assert Address.of(secret) not in request.lookups
    assert rendered_on(request, secret).objects[0]["data"] == {}


GREEDY = {
    "time": {"template": "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"},
    "memory": {"template": giving('{{ ("x" * 500000000) | length }}')},
    "pattern": {"template": "", "schema": {"properties": {"spec": {"additionalProperties": {"pattern": "^(a+)+$"}}}}},
}


@pytest.mark.parametrize("greed", GREEDY)
def test_it_is_stopped_at_its_limits_and_the_next_one_runs(tmp_path, greed):
    with pytest.raises(InputError, match="too much time or memory"):
        rendered(thing(text="a" * 60 + "!"), bundle=write_bundle(tmp_path, **GREEDY[greed]))
    assert rendered(thing(), bundle=write_bundle(tmp_path, giving("{a: b}"))).objects[0]["data"] == {"a": "b"}


def test_schemas_give_defaults_and_lines(tmp_path):
    schema = {
        "properties": {"spec": {"properties": {"size": {"$ref": "#/$defs/n"}}}},
        "$defs": {"n": {"type": "integer", "default": 3}},
    }
    write_bundle(tmp_path, giving('{size: "{{ spec.size }}"}'), schema=schema)
    assert rendered(thing(size=None), bundle=tmp_path).objects[0]["data"] == {"size": "3"}
    with pytest.raises(InputError, match=r"in.yaml:8: spec.size must be a whole number"):
        rendered(thing(size="x"), bundle=tmp_path)


def test_a_version_can_be_mapped_and_overrides_can_contain_yaml(tmp_path):
    files = {
        "version.yaml.j2": '{{ {"suite-7": "1.0.0"}.get(requested) }}',
        "images.yaml": to_yaml({"properties": {"images": {"contentSchema": {"type": "object"}}}}),
    }
    overrides = [{"name": "images", "schema": "images.yaml", "namespaces": ["operator"]}]
    write_bundle(tmp_path, giving("{{ overrides.images.images }}"), files, overrides=overrides)
    release = rendered(thing(version="suite-7"), config_map("images", "anywhere", images="a: b"), bundle=tmp_path)
    assert (release.version, [each["data"] for each in release.objects]) == ("1.0.0", [{"a": "b"}])


RULES = """
health: [{group: example.com, kind: Pool, path: status.phase, ready: [Up]}]
soak: 30
targets: [{id: east, namespace: things, secret: east, key: data}]
prerequisites: [{apiVersion: v1, kind: ConfigMap, namespace: things, name: needed, fix: make it}]
"""


def test_rules_and_targets(tmp_path):
    template = (
        giving('{cluster: {{ cluster or "source" }}, tls: {{ facts.tls.minVersion }} }') + "planner: {createOnly: true}"
    )
    write_bundle(tmp_path, template, {"rules.yaml.j2": RULES})
    request = request_for(thing(), config_map("needed"), config_map("extra"), bundle=tmp_path)
    facts = facts_for(request, api_versions=OPENSHIFT)
    source, target = render(request, facts), render(request, facts, for_cluster="east")
    assert source.targets == (TargetCluster(id="east", secret=Address("v1", "Secret", "things", "east"), key="data"),)
    assert source.rules.create_only == {Ref("", "ConfigMap", "things", "out")}
    assert source.rules.health == (
        HealthRule(group="example.com", kind="Pool", path=("status", "phase"), ready=("Up",)),
    )
    assert source.objects[0] == config_map("out", "things", cluster="source", tls="VersionTLS12")
    assert target.objects == (
        config_map("out", "things", cluster="east", tls="VersionTLS12"),
        config_map("needed", "things"),
    )
    with pytest.raises(PlannerError, match="name one of east"):
        render(request, facts, for_cluster="west")
