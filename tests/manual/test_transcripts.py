"""The tutorial and the guides work as they are written."""

import re

import pytest

from planner.documents.write import to_yaml_stream
from tests.manual.transcripts import ROOT, Shell, files_of, has_commands, not_shown
from tests.support.manifests import daemonset, deployment
from tests.support.stories import running_pods

TUTORIAL, GUIDES = ROOT / "docs/tutorial.md", ROOT / "docs/guides"
INSTALL = "planner apply -f driver --soak 0s --yes"
COMMIT = """git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm 'Add the driver'
git update-ref refs/remotes/origin/main HEAD"""
# What a guide's reader has done before, with the tutorial's files.
OFFLINE = {"bundle": "", "gitops": COMMIT, "review": COMMIT}
ON_A_CLUSTER = {"apply": f"{INSTALL}\nsed -i s/v2.16.0/v2.17.1/ driver/driver.yaml", "halted": INSTALL}


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


def test_every_page_with_commands_is_followed():
    followed = {TUTORIAL, *(GUIDES / f"{name}.md" for name in (*OFFLINE, *ON_A_CLUSTER, "adopting"))}
    assert set(filter(has_commands, ROOT.glob("docs/**/*.md"))) == followed


def test_the_quick_start_works(shell):
    (script,) = re.findall(r"```sh\n(cp -r templates.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert "--accept" not in script
    try:
        # Every line must exit 0: so the diff is empty, and the status is Ready.
        output = shell.run(script)
    finally:
        shell.run("planner sandbox down")
    assert not_shown(["kind: DaemonSet", "Ready: ...", "The sandbox is stopped."], output) == []


def test_the_tutorial_works(shell):
    try:
        shell.follow(TUTORIAL)
    finally:
        shell.run("planner sandbox down")


@pytest.mark.parametrize("guide", OFFLINE)
def test_a_guide_works_with_no_cluster(shell, guide):
    shell.save(files_of(TUTORIAL))
    shell.run(OFFLINE[guide])
    shell.follow(GUIDES / f"{guide}.md")


@pytest.mark.parametrize("guide", ON_A_CLUSTER)
def test_a_guide_works_on_the_sandbox(shell, new_sandbox, guide):
    shell.env["KUBECONFIG"] = str(new_sandbox(3).kubeconfig)
    shell.save(files_of(TUTORIAL))
    shell.run(ON_A_CLUSTER[guide])
    shell.follow(GUIDES / f"{guide}.md")


def test_the_way_from_helm_and_back_restarts_no_pod(tmp_path, new_sandbox, tools):
    shell, sandbox = Shell(tmp_path, tools.helm), new_sandbox(2)
    shell.env["KUBECONFIG"] = str(sandbox.kubeconfig)
    shell.save(
        {
            "chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
            "chart/templates/all.yaml": to_yaml_stream([daemonset(), deployment("example.test/web:{{ .Values.tag }}")]),
            "values.yaml": "tag: v1",
        }
    )
    shell.run("helm install app ./chart --values values.yaml -n storage --create-namespace")
    pods = running_pods(sandbox.cluster, "storage", 3)
    shell.follow(GUIDES / "adopting.md")
    assert running_pods(sandbox.cluster, "storage", 3) == pods


@pytest.mark.parametrize("block", ["$ echo a\nb", "$ printf 'a\\nb\\n'\nb\na", "$ false", "$ true    # exits 1"])
def test_a_wrong_transcript_would_be_noticed(shell, tmp_path, block):
    (tmp_path / "page.md").write_text(f"```console\n{block}\n```\n")
    with pytest.raises(AssertionError):
        shell.follow(tmp_path / "page.md")
