"""Where planner differs from an operator on purpose. Each name is a row of the table on the bundle's page.

A rule is as narrow as the departure, so that it hides no other difference.
"""

import re

from ruamel.yaml import YAML

from planner.kube.objects import dig

_KUBELET = "/var/lib/kubelet"


def explained_by(case, tag, difference):
    """Returns the name of the departure that this is, or None."""
    rules = DELL if case.resource["kind"] == "ContainerStorageModule" else IBM
    return next((name for name, rule in rules.items() if rule(case, tag, difference)), None)


def _driver(case):
    return case.resource["spec"]["driver"]


def _env(part, name):
    return next((each.get("value") for each in dig(part, "envs", default=()) if each["name"] == name), None)


def _module(case, name):
    modules = case.resource["spec"].get("modules", ())
    return next((each for each in modules if each["name"] == name and each.get("enabled")), None)


def _up_to(tag, last):
    return [*map(int, tag[1:].split("."))] <= [*map(int, last[1:].split("."))]


def _kubelet_folder(case, tag, found):
    """The operator has another folder in some paths: none, or the usual one."""
    folder = _env(_driver(case).get("common"), "KUBELET_CONFIG_DIR")
    if folder is None:
        return _up_to(tag, "v1.6.1") and str(found.ours).replace(_KUBELET, "") == str(found.theirs)
    ignores_it = _driver(case)["csiDriverType"] == "unity" or "[podmon]" in found.path
    return ignores_it and str(found.ours).replace(folder, _KUBELET) == str(found.theirs)


def _sidecar_settings(case, tag, found):
    """The operator lacks flags or envs that the sidecar's entry has, and nothing else differs."""
    place = re.fullmatch(r"containers\[([-\w]+)\]\.(args|env\[(\w+)\]\.value)", found.path)
    entry = next((each for each in _driver(case).get("sideCars", ()) if place and each["name"] == place[1]), None)
    if entry is None:
        return False
    if place[3]:
        return found.ours == _env(entry, place[3])
    return [flag for flag in found.ours if flag in found.theirs or flag not in entry.get("args", ())] == found.theirs


def _common_envs(case, tag, found):
    place = re.fullmatch(r"containers\[driver\]\.env\[(\w+)\]\.value", found.path)
    lacks_node = found.object.startswith("DaemonSet/") and "node" not in _driver(case)
    return tag == "v1.9.1" and lacks_node and place and found.ours == _env(_driver(case)["common"], place[1])


def _earlier_operator(case, tag, found):
    """This tag installs versions that planner renders as the next tag does."""
    if tag != "v1.11.3":
        return False
    if found.path.endswith("].image") and "[driver]" not in found.path:
        return found.theirs.rpartition(":")[0] == found.ours.rpartition(":")[0]
    if found.path == "rules":
        return [each for each in found.theirs if each["apiGroups"] != ["volumegroup.storage.dell.com"]] == found.ours
    if found.path == "data.karavi-metrics-powermax.yaml":
        return len({re.sub(r"FREQUENCY: \d+", "", text) for text in (found.theirs, found.ours)}) == 1
    return found.path.startswith("containers[reverseproxy].env[") and found.theirs is None


def _crds(case, tag, found):
    if not found.object.startswith("CustomResourceDefinition/"):
        return False
    is_prose = found.ours is None and re.search(r"\.description$|^metadata\.(labels|annotations)$", found.path)
    return is_prose or (not found.path and found.theirs is None and _up_to(tag, "v1.7.0"))


def _collector_config(case, tag, found):
    if found.object == "ConfigMap/nginx-config" and found.path:
        return found.theirs.split() == found.ours.split()
    if found.object == "ConfigMap/otel-collector-config" and found.path:
        theirs, ours = (YAML(typ="safe").load(text) for text in (found.theirs, found.ours))
        theirs["exporters"]["debug"] = theirs["exporters"]["debug"] or {}
        return theirs == ours
    return False


def _authorizations_certificate(case, tag, found):
    if tag == "v1.2.0":
        return found[1:] == ("containers[karavi-authorization-proxy].env[INSECURE].value", "true", "false")
    lacks_it = found.path.endswith("[proxy-server-root-certificate]") and found.theirs is None
    return lacks_it and _env(_module(case, "authorization")["components"][0], "INSECURE") == "false"


def _placeholders(case, tag, found):
    def lines(text):
        return [line for line in text.splitlines() if not line.startswith("ZIPKIN_")]

    return found.path == "data.karavi-metrics-powerstore.yaml" and lines(found.theirs) == lines(found.ours)


DELL = {
    "Kubelet folder": _kubelet_folder,
    "Replicas": lambda case, tag, found: (
        found[1:] == ("spec.replicas", 0, 2) and _up_to(tag, "v1.6.1") and "replicas" not in _driver(case)
    ),
    "fSGroupPolicy": lambda case, tag, found: tag == "v1.2.0" and found.path == "spec.fsGroupPolicy",
    "Quota": lambda case, tag, found: found[2:] == ("<X_CSI_QUOTA_ENABLED>", "false"),
    "Sidecar settings": _sidecar_settings,
    "Common envs": _common_envs,
    "Proxy's place": lambda case, tag, found: (
        tag == "v1.7.0"
        and found.path.endswith("(order)")
        and _driver(case)["csiDriverType"] == "powermax"
        and case.resource["spec"]["modules"][0]["name"] != "csireverseproxy"
    ),
    "Metrics' Secret": lambda case, tag, found: (
        found.object.startswith("Deployment/karavi-metrics")
        and found.path.endswith(".secretName")
        and _driver(case).get("authSecret", "") in (found.theirs, found.ours)
    ),
    "Earlier operator": _earlier_operator,
    "SFTP keys": lambda case, tag, found: found.path.endswith("[sftp-keys]") and found.ours is None,
    "CRDs": _crds,
    "Authorization's certificate": _authorizations_certificate,
    "Log settings": lambda case, tag, found: (
        _module(case, "observability")
        and found.object.endswith("-config-params")
        and found.theirs in ("CSI_LOG_LEVEL: debug\n", "CSI_LOG_LEVEL: debug\nCSI_LOG_FORMAT: TEXT\n")
    ),
    "Collector config": _collector_config,
    "Tracing": _placeholders,
    "Topology": lambda case, tag, found: found.object == "Certificate/karavi-topology" and found.ours is None,
}

IBM = {
    "Host network": lambda case, tag, found: (
        found[1:] == ("hostNetwork", None, True)
        and any(dig(each, "data", "HOST_NETWORK") == "enabled" for each in case.given)
    ),
    "Pull secrets": lambda case, tag, found: (
        found.object.startswith("ServiceAccount/")
        and found.theirs is None
        and found.ours in ({"name": name} for name in case.resource["spec"].get("imagePullSecrets", ()))
    ),
    "Repeats": lambda case, tag, found: found.path == "imagePullSecrets[ibm-entitlement-key#2]" and found.ours is None,
}
