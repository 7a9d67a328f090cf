"""The GitHub Action against a fake `gh`, the GitLab jobs' scripts in a shell, and every workflow under actionlint."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parent.parent.parent
GITHUB = ROOT / "docs/integrations/github"
ACTION = YAML(typ="safe").load(GITHUB / "action.yml")
INPUT = "storage $(touch ran)"

FAKE_GH = """
import json, os, pathlib, re, sys

store = pathlib.Path(os.environ["COMMENTS"])
host = os.environ.get("GH_HOST", "github.com")
tokens = sorted(name for name, value in os.environ.items() if value == "may-write")
with store.with_name("calls").open("a") as calls:
    print(host, *tokens, file=calls)
comments, call = json.loads(store.read_text()), " ".join(sys.argv[1:])
if call == "api --paginate --slurp repos/o/r/issues/7/comments":
    print(json.dumps([[comment] for comment in comments] or [[]]))
elif not tokens:
    sys.exit("gh: Resource not accessible by integration (HTTP 403)")
elif call == "api --method POST repos/o/r/issues/7/comments --input -":
    comments.append({"id": len(comments), "user": {"login": "github-actions[bot]"}, **json.load(sys.stdin)})
else:
    number = re.fullmatch("api --method PATCH repos/o/r/issues/comments/([0-9]+) --input -", call)[1]
    comments[int(number)].update(json.load(sys.stdin))
store.write_text(json.dumps(comments))
"""


class Repository:
    def __init__(self, folder):
        self.folder, self.work = folder, folder / "work"
        (self.work / INPUT).mkdir(parents=True)
        self.set_level("info")
        for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.test commit -qm base"):
            subprocess.run(["git", *command.split()], cwd=self.work, check=True)
        self.programs = folder / "planner/bin"
        self.programs.mkdir(parents=True)
        (folder / "gh.py").write_text(FAKE_GH)
        for name, arguments in {"python": "", "gh": f'"{folder}/gh.py"', "planner": "-m planner"}.items():
            (self.programs / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
            (self.programs / name).chmod(0o755)
        (folder / "comments").write_text("[]")

    def set_level(self, level):
        text = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: config}}\ndata: {{level: {level}}}\n"
        (self.work / INPUT / "config.yaml").write_text(text)

    def shell(self, script, variables):
        env = {**os.environ, "PATH": f"{self.programs}:{os.environ['PATH']}", **variables}
        return subprocess.run(["bash", "-ec", script], cwd=self.work, env=env, capture_output=True, text=True)

    def act(self, head="o/r", server="https://git.test", **given):
        """Runs the action's last step, with its inputs filled in as the runner would."""
        inputs = {name: spec.get("default") for name, spec in ACTION["inputs"].items()}
        inputs |= {"files": f"{INPUT}\n\n", "base-ref": "HEAD", "arguments": "--release 'app'", "token": "may-write"}
        values = {f"${{{{ inputs.{name} }}}}": value for name, value in (inputs | given).items()}
        event = {"pull_request": {"number": 7, "head": {"sha": "abc123", "repo": {"full_name": head}}}}
        files = {"GITHUB_EVENT_PATH": json.dumps(event), "GITHUB_OUTPUT": "", "GITHUB_STEP_SUMMARY": ""}
        for name, text in files.items():
            (self.folder / name).write_text(text)
        step = ACTION["runs"]["steps"][-1]
        variables = {name: values[expression] for name, expression in step["env"].items()}
        variables |= {name: self.folder / name for name in files} | {"COMMENTS": self.folder / "comments"}
        variables |= {"RUNNER_TEMP": self.folder, "GITHUB_ACTION_PATH": GITHUB, "GITHUB_REPOSITORY": "o/r"}
        return self.shell(step["run"], variables | {"GITHUB_SERVER_URL": server, "GITHUB_RUN_ID": "1"})

    def read(self, name):
        return (self.folder / name).read_text()

    @property
    def comments(self):
        return [comment["body"] for comment in json.loads(self.read("comments"))]


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def test_one_comment_follows_the_pull_request(repository):
    lookalike = {"id": 0, "user": {"login": "someone"}, "body": "<!-- planner:planner -->\nmine"}
    (repository.folder / "comments").write_text(json.dumps([lookalike]))
    for level in ("debug", "trace"):
        repository.set_level(level)
        result = repository.act()
        assert (result.returncode, repository.read("GITHUB_OUTPUT")) == (0, "changed=true\n"), result.stderr
        theirs, ours = repository.comments
        assert theirs == lookalike["body"]
        assert level in ours
    assert "debug" not in ours
    assert not (repository.work / "ran").exists()

    repository.set_level("[")
    assert repository.act().returncode == 2
    assert "planner failed" in repository.comments[1]

    repository.set_level("info")
    assert repository.act(name="staging").returncode == 0
    assert (len(repository.comments), repository.read("GITHUB_OUTPUT")) == (3, "changed=false\n")


@pytest.mark.parametrize(
    ("server", "call"),
    [
        ("https://github.com", "github.com GH_TOKEN"),
        ("https://team.ghe.com", "team.ghe.com GH_TOKEN"),
        ("https://git.test:8443/", "git.test:8443 GH_ENTERPRISE_TOKEN"),
    ],
)
def test_the_token_goes_only_to_the_server_that_runs_the_workflow(repository, monkeypatch, server, call):
    monkeypatch.setenv("GH_HOST", "elsewhere.test")
    assert repository.act(server=server).returncode == 0
    assert set(repository.read("calls").splitlines()) == {call}


def test_a_fork_gets_the_summary_alone(repository):
    repository.set_level("debug")
    assert repository.act(head="fork/r", token="read-only").returncode == 0
    assert "debug" in repository.read("GITHUB_STEP_SUMMARY")
    assert repository.comments == []


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"token": "read-only"}, "pull-requests: write"),
        ({"command": "apply"}, "must be diff or plan"),
        ({"arguments": "--release 'app"}, "No closing quotation"),
    ],
)
def test_a_bad_input_fails_the_step(repository, inputs, said):
    result = repository.act(**inputs)
    assert result.returncode
    assert said in result.stderr


def test_no_expression_is_put_into_a_script_and_planner_comes_from_the_checkout():
    scripts = "".join(step.get("run", "") for step in ACTION["runs"]["steps"])
    assert "${{" not in scripts
    installed = scripts.partition('install --quiet "$GITHUB_ACTION_PATH/')[2].partition('"')[0]
    assert (GITHUB / installed).resolve() == ROOT.resolve()


def test_actionlint_accepts_every_workflow_and_the_actions_steps(tools, tmp_path):
    (tmp_path / ".git").mkdir()
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    shutil.copytree(GITHUB, tmp_path / "action")
    # actionlint checks the inputs of a local action only, and steps only in a workflow.
    example = (GITHUB / "workflow.yml").read_text()
    (workflows / "example.yml").write_text(example.replace("OWNER/planner/docs/integrations/github@COMMIT", "./action"))
    call = {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (workflows / "steps.yml").write_text(json.dumps({"on": call, "jobs": {"steps": job}}, indent=2))
    result = subprocess.run([tools.actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_gitlab_diff_job_passes_on_changes_and_fails_on_errors(repository):
    [script] = YAML(typ="safe").load(ROOT / "docs/integrations/gitlab/gitlab-ci.yml")["diff"]["script"]
    script = script.replace("planner diff", "planner diff --release app")
    variables = {"PLANNER_INPUT": INPUT, "CI_MERGE_REQUEST_DIFF_BASE_SHA": "HEAD"}
    repository.set_level("debug")
    assert repository.shell(script, variables).returncode == 0
    assert "debug" in (repository.work / "diff.md").read_text()
    repository.set_level("[")
    assert repository.shell(script, variables).returncode
