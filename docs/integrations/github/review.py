"""Runs planner, and keeps one pull request comment up to date with its report. action.yml sets the variables."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote, urlsplit

TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def main() -> int:
    env = os.environ
    result = subprocess.run(
        [sys.executable, "-I", "-m", "planner", *planner_arguments()],
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env=without_tokens(),
    )
    # 1 means that diff found changes, but Python also exits so when it cannot start the program.
    succeeded = result.returncode in (0, 1) and bool(result.stdout)
    run = f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}/actions/runs/{env['GITHUB_RUN_ID']}"
    # An earlier push's report must not stay up as if it were this one's.
    report = result.stdout if succeeded else f"## planner failed\n\nThere is no report. See [the log]({run}).\n"
    append("GITHUB_STEP_SUMMARY", report)
    if succeeded and env["INPUT_COMMAND"] == "diff":
        append("GITHUB_OUTPUT", f"changed={json.dumps(result.returncode == 1)}\n")

    pull = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    # A fork's token may not comment; the job's summary has the report.
    if pull and (pull["head"]["repo"] or {}).get("full_name") == env["GITHUB_REPOSITORY"]:
        comment(pull["number"], f"{report}\n<sub>For {pull['head']['sha']}, by [this run]({run}).</sub>\n")
    return 0 if succeeded else 2


def planner_arguments() -> list[str]:
    command, base = os.environ["INPUT_COMMAND"], os.environ["INPUT_BASE_REF"]
    if command not in ("diff", "plan"):
        sys.exit("error: the input `command` must be diff or plan")
    try:
        further = shlex.split(os.environ["INPUT_ARGUMENTS"])
    except ValueError as error:
        sys.exit(f"error: cannot read the input `arguments`: {error}")
    files = [f"--filename={line.strip()}" for line in os.environ["INPUT_FILES"].splitlines() if line.strip()]
    return [command, *files, *([f"--base-ref={base}"] if base else []), *further, "--output=markdown"]


def comment(number: int, report: str) -> None:
    issues = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    marker = f"<!-- planner:{quote(os.environ['INPUT_NAME'])} -->"
    pages = json.loads(api("--paginate", "--slurp", f"{issues}/{number}/comments"))
    ours = [
        found["id"]
        for page in pages
        for found in page
        if found["body"].startswith(marker) and (found["user"] or {}).get("login") == os.environ["INPUT_AUTHOR"]
    ]
    method, path = ("PATCH", f"{issues}/comments/{ours[0]}") if ours else ("POST", f"{issues}/{number}/comments")
    api("--method", method, path, "--input", "-", body=json.dumps({"body": f"{marker}\n{report}"}))


def api(*arguments: str, body: str = "") -> str:
    command = ["gh", "api", *arguments]
    result = subprocess.run(command, input=body, stdout=subprocess.PIPE, encoding="utf-8", env=gh_environment())
    if result.returncode:
        sys.exit("error: the comment was not updated; the job needs the permission `pull-requests: write`")
    return result.stdout


def gh_environment() -> dict[str, str]:
    """Returns an environment in which gh talks only to the server that runs the workflow. Its default is github.com."""
    host, token = urlsplit(os.environ["GITHUB_SERVER_URL"]).netloc.lower(), os.environ["GH_TOKEN"]
    if not host:
        sys.exit("error: GITHUB_SERVER_URL names no host, so the comment was not updated")
    # gh reads GH_TOKEN for github.com and its tenants under ghe.com, and GH_ENTERPRISE_TOKEN for any other server.
    name = "GH_TOKEN" if host == "github.com" or host.endswith(".ghe.com") else "GH_ENTERPRISE_TOKEN"
    return without_tokens() | {"GH_HOST": host, name: token}


def without_tokens() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in TOKENS}


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    sys.exit(main())
