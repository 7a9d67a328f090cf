"""The parts of the Kubernetes client library that planner uses, loaded without the rest.

Its packages' `__init__` files import everything, pydantic and OAuth included, which takes longer than a small diff.
"""

import importlib.util
import sys
from typing import Any


def _defer(package: str) -> None:
    """Makes the package's modules importable now, and runs its `__init__` only if a name from that is asked for."""
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    if spec is None or (loader := spec.loader) is None:
        return
    module = sys.modules[package] = importlib.util.module_from_spec(spec)

    def complete(name: str) -> Any:
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = complete
    parent, _, child = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)


for _package in ("kubernetes", "kubernetes.config", "kubernetes.utils"):
    _defer(_package)

import kubernetes.config.incluster_config as incluster_config  # noqa: E402
from kubernetes.client import Configuration  # noqa: E402
from kubernetes.client.rest import RESTClientObject, should_bypass_proxies  # noqa: E402
from kubernetes.config.dateutil import parse_rfc3339  # noqa: E402

__all__ = ["Configuration", "RESTClientObject", "incluster_config", "parse_rfc3339", "should_bypass_proxies"]
