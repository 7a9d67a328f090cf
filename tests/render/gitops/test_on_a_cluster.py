"""What the annotations for Argo CD assume of the API server."""

import json
import subprocess
from dataclasses import replace

from planner.documents.write import to_yaml_stream
from planner.kube.objects import Ref, annotations_of
from planner.render.gitops.annotate import for_tool
from planner.render.gitops.argocd import CREATE_ONLY_LABEL, SYNC_OPTIONS
from tests.render.gitops.samples import output_of, release, thing


def test_server_side_apply_is_asked_for_where_a_client_side_one_fails(tools, kubeconfig, namespace):
    outcomes = []
    for size in (40_000, 44_000):
        config = thing("ConfigMap", "page", namespace=namespace, data={"page": "<" * size})
        [annotated] = for_tool(release(config), "argocd")
        command = [tools.kubectl, "--kubeconfig", kubeconfig, "apply", "--dry-run=server", "-f", "-"]
        done = subprocess.run(command, input=to_yaml_stream([annotated]), capture_output=True, text=True)
        outcomes.append(("ServerSideApply=true" in annotations_of(annotated)[SYNC_OPTIONS], done.returncode))
    assert outcomes == [(False, 0), (True, 1)]


def test_the_guides_command_creates_only_what_argo_cd_skips(tools, kubeconfig, namespace):
    once, always = (thing("ConfigMap", name, namespace=namespace) for name in ("once", "always"))
    given = replace(release(once, always, create_only=frozenset({Ref.of(once)})), namespace=namespace)
    command = (tools.kubectl, "--kubeconfig", kubeconfig, "create", "-l", CREATE_ONLY_LABEL, "-f", "-", "-o", "json")
    created = json.loads(output_of(*command, input=to_yaml_stream(for_tool(given, "argocd"))))
    assert Ref.of(created) == Ref.of(once)
