"""planner render"""

import re
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from planner.cli.connection import resolve_option
from planner.cli.inputs import facts_option, input_options, print_findings
from planner.cli.output.terminal import print_result, print_warning, printable, say
from planner.documents.write import to_json, to_yaml_stream
from planner.engine.inputs import Inputs, render_offline
from planner.render.gitops.annotate import TOOLS, Tool, for_tool, tool_warnings
from planner.render.gitops.flux_layout import SOURCE_KINDS, FluxSettings
from planner.render.gitops.out_dir import check_apart, update
from planner.render.request import NAMESPACE_NAME


def _source(_context: click.Context, _parameter: click.Parameter, value: str) -> tuple[str, str]:
    match = re.fullmatch(rf"(?:({'|'.join(SOURCE_KINDS)})/)?([a-z0-9][a-z0-9.-]*)", value)
    if not match:
        raise click.BadParameter(f"write KIND/NAME, where KIND is one of {', '.join(SOURCE_KINDS)}")
    return match[1] or SOURCE_KINDS[0], match[2]


def _namespace(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
    if not NAMESPACE_NAME.fullmatch(value):
        raise click.BadParameter("a namespace has at most 63 lower-case letters, digits and '-'")
    return value


@click.command("render")
@input_options
@facts_option
@resolve_option
@click.option("--for-cluster", metavar="ID", help="Render a target cluster's objects instead of the source's.")
@click.option("-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", help="JSON is one List.")
@click.option("--for", "tool", type=click.Choice(TOOLS), help="Add what this tool needs to keep order and data.")
@click.option(
    "--out-dir",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write a file for each object, and remove those of an earlier render that are stale.",
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if --out-dir is out of date.")
@click.option(
    "--flux-source",
    metavar="KIND/NAME",
    default="GitRepository/flux-system",
    show_default=True,
    callback=_source,
    help="Where Flux finds the output.",
)
@click.option(
    "--flux-namespace",
    metavar="NAME",
    default="flux-system",
    show_default=True,
    callback=_namespace,
    help="For Flux's Kustomizations.",
)
@click.option("--flux-path", metavar="PATH", help="Of --out-dir in that source. Default: its path in Git.")
def command(
    *,
    inputs: Inputs,
    facts_file: Path | None,
    resolve: dict[str, str],
    for_cluster: str | None,
    output: str,
    tool: Tool | None,
    out_dir: Path | None,
    check: bool,
    flux_source: tuple[str, str],
    flux_namespace: str,
    flux_path: str | None,
) -> int:
    """Print the manifests in apply order. Needs no cluster.

    \b
    Example:
      planner render -f driver.yaml -f overrides.yaml
      planner render -f driver/ --for flux --out-dir clusters/production/storage
    """
    _check_combination(output, tool, out_dir, check)
    paths = [file for file in inputs.files if file != "-"]
    if out_dir:
        check_apart(out_dir, paths)
    inputs = replace(inputs, options=replace(inputs.options, resolve=tuple(resolve.items())))
    release = render_offline(inputs, facts_file, for_cluster)
    print_findings(release)
    for warning in tool_warnings(release, tool):
        print_warning(warning)
    if out_dir is None:
        objects = for_tool(release, tool)
        as_list = {"apiVersion": "v1", "kind": "List", "items": objects}
        # As bytes, so that no locale changes them.
        print_result((to_json(as_list) if output == "json" else to_yaml_stream(objects)).encode())
        return 0
    kind, name = flux_source
    flux = FluxSettings(namespace=flux_namespace, source_kind=kind, source_name=name, path=flux_path)
    lines = update(out_dir, release, tool, flux, write=not check, warn=print_warning, inputs=paths)
    for line in lines:
        (print_result if check else say)(printable(line))
    if check and lines:
        say(printable(f"{out_dir} is out of date: run this command without --check, and commit the result"), err=True)
        return 1
    return 0


def _check_combination(output: str, tool: Tool | None, out_dir: Path | None, check: bool) -> None:
    if check and not out_dir:
        raise click.UsageError("--check needs --out-dir")
    if output == "json" and out_dir:
        raise click.UsageError("--out-dir writes YAML; leave out -o json")
    context = click.get_current_context()
    for name in ("flux_source", "flux_namespace", "flux_path"):
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE and not (tool == "flux" and out_dir):
            raise click.UsageError(f"--{name.replace('_', '-')} needs --for flux and --out-dir")
