"""planner plugin"""

import os
import sys

import click

from planner.cli.output.terminal import print_result, print_warning
from planner.documents.limits import MAX_INPUT_BYTES
from planner.documents.write import to_yaml, to_yaml_stream
from planner.engine.plugin import objects_for
from planner.render.gitops import argocd_plugin, krm


@click.group("plugin")
def command() -> None:
    """Render for Argo CD or kustomize, which run these commands.

    \b
    Example:
      ARGOCD_APP_NAMESPACE=storage planner plugin argocd
    """


@command.command()
def argocd() -> None:
    """Render the current folder, as a Config Management Plugin's generate command.

    \b
    Example:
      ARGOCD_APP_PARAMETERS='[{"name": "files", "array": ["driver.yaml"]}]' planner plugin argocd
    """
    print_result(to_yaml_stream(objects_for(argocd_plugin.read_call(os.environ), print_warning)).encode())


@command.command()
def kustomize() -> None:
    """Render the ResourceList on standard input, as a KRM function.

    \b
    Example:
      planner plugin kustomize < resource-list.yaml
    """
    resource_list = krm.read_resource_list(sys.stdin.buffer.read(MAX_INPUT_BYTES + 1))
    print_result(to_yaml(krm.reply(resource_list, objects_for(krm.read_call(resource_list), print_warning))).encode())
