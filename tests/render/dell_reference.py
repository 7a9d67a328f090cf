"""What Dell's operator makes of a resource: its own files, with its placeholder and edit rules applied.

This shares nothing with the bundle. Each way in which the bundle differs from the operator is a named switch, so the
tests can show that the documented list is complete and that every entry on it makes a difference.
"""

import json
import re
from copy import deepcopy
from functools import cache

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError

# Each is the first cell of a row in docs/bundles/dell-csm.md.
DEPARTURES = frozenset({
    "Kubelet folder", "Replicas", "fSGroupPolicy", "Quota", "Flags", "Sidecar settings", "SDC image", "MDM list",
    "SFTP keys", "Custom registry", "Manager image", "CRDs", "Replication namespace", "Store Secret",
})  # fmt: skip
OPERATORS = {"v2.7.0": "v1.2.0", "v2.8.0": "v1.4.4"}
KUBERNETES_RANGES = {"v1.2.0": (21, 27), "v1.4.4": (21, 28), "v1.12.1": (34, 36)}
IMAGE_KEYS = {name: name for name in ("attacher", "provisioner", "snapshotter", "registrar", "resizer")} | {
    "external-health-monitor": "externalhealthmonitorcontroller",
    "sdc-monitor": "sdcmonitor",
}
DEFAULTS = {
    "GOISILON_DEBUG": "false", "X_CSI_HEALTH_MONITOR_ENABLED": "false", "GOSCALEIO_DEBUG": "false",
    "GOSCALEIO_SHOWHTTP": "false", "X_CSI_PROBE_TIMEOUT": "10s", "X_CSI_SDC_ENABLED": "true",
    "X_CSI_FS_CHECK_ENABLED": "false", "X_CSI_SPACE_RECLAMATION_ENABLED": "false", "X_CSI_FS_CHECK_MODE": "checkOnly",
}  # fmt: skip


@cache
def _load(text):
    reader = YAML(typ="safe")
    try:
        return list(reader.load_all(text))
    except DuplicateKeyError:
        # One file repeats `verbs`, and the last one counts.
        return list(reader.load_all(re.sub(r"(?m)^ +verbs:.*\n(?=(?: *#.*\n)* +verbs:)", "", text)))


def load(text):
    return [document for document in deepcopy(_load(text)) if document]


def filled(path, values):
    text = path.read_text().replace("IfNotPresent", values.get("IfNotPresent", "IfNotPresent"))
    return load(re.sub(r"<([A-Za-z_]+)>", lambda found: str(values.get(found[1], "")), text))


def named(entries):
    return {entry["name"]: entry for entry in entries or () if "name" in entry}


def envs(part):
    return {env["name"]: env.get("value") or "" for env in (part or {}).get("envs") or ()}


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


def stored(value, key=None):
    """Returns the value without what the API server would drop or fill in, and without the CRDs' descriptions."""
    if isinstance(value, list):
        return [stored(item, key) for item in value]
    if not isinstance(value, dict):
        return value
    if key in ("env", "annotations", "config"):
        value = {k: v if v is None or isinstance(v, dict) else _text(v) for k, v in value.items()}
    if key == "data" and "controller_manager_config.yaml" in value:
        return {name: load(text) for name, text in value.items()}
    dropped = {"description", "planner.dev/config-hash", "controller-gen.kubebuilder.io/version"}
    dropped |= {"app.kubernetes.io/managed-by", *(["apiVersion"] if key == "fieldRef" else [])}
    result = {k: stored(v, k) for k, v in value.items() if k not in dropped and (k, v) != ("hostPID", False)}
    return {k: v for k, v in result.items() if v not in (None, "", [], {})}


class Operator:
    def __init__(self, upstream, resource, version, *, departures=DEPARTURES, minor=34, openshift=False, **cluster):
        self.tag = OPERATORS.get(version, "v1.12.1" if version.startswith("v2") else "v1.4.4")
        self.root = upstream / f"operator-{self.tag}" / "operatorconfig"
        self.new = self.tag == "v1.12.1"
        self.version, self.departures, self.minor, self.openshift = version, departures, minor, openshift
        self.arrays, self.pinned = cluster.get("arrays"), cluster.get("pinned", {})
        self.name, self.namespace = resource["metadata"]["name"], resource["metadata"]["namespace"]
        self.spec = resource["spec"]
        self.driver = self.spec.get("driver", {})
        self.common = self.driver.get("common", {})
        self.family = "powerflex" if self.driver.get("csiDriverType") == "powerflex" else "powerscale"
        self.modules = named(module for module in self.spec.get("modules", ()) if module.get("enabled"))
        self.metrics = self.driver.get("metrics", {})

    def objects(self):
        objects = self._driver() if self.driver else []
        if self.metrics.get("enabled"):
            objects += self._metrics(objects)
        if "replication" in self.modules:
            objects += self._replication(objects)
        return objects + (self._mobility() if "application-mobility" in self.modules else [])

    def _values(self):
        node, gateway = envs(self.driver.get("node")), self.metrics.get("gatewayMonitoring", {})
        kubelet = "/var/lib/kubelet" if self.new or "Kubelet folder" in self.departures else ""
        return DEFAULTS | {
            "DriverDefaultReleaseName": self.name,
            "DriverDefaultReleaseNamespace": self.namespace,
            "CSM_NAMESPACE": self.namespace,
            "KUBELET_CONFIG_DIR": envs(self.common).get("KUBELET_CONFIG_DIR", kubelet),
            "IfNotPresent": self.common.get("imagePullPolicy", "IfNotPresent"),
            "X_CSI_QUOTA_ENABLED": "false" if "Quota" in self.departures else "<X_CSI_QUOTA_ENABLED>",
            "X_CSI_SFTP_REPO_ADDRESS": node.get("REPO_ADDRESS", "sftp://0.0.0.0"),
            "X_CSI_SFTP_REPO_USER": node.get("REPO_USER", ""),
            "X_CSI_METRICS_ENABLED": _text(self.metrics.get("enabled", False)),
            "X_CSI_METRICS_PORT": self.metrics.get("port", 9090),
            "X_CSI_GATEWAY_MONITORING_ENABLED": _text(bool(self.metrics.get("enabled") and gateway.get("enabled"))),
            "X_CSI_GATEWAY_MONITORING_LEADER_ELECTION_ENABLED": _text(gateway.get("leaderElectionEnabled", True)),
            "X_CSI_GATEWAY_MONITORING_POLL_INTERVAL": gateway.get("pollInterval", "30s"),
        }

    def _driver(self):
        folder = self.root / "driverconfig" / self.family / self.version
        files = ("controller", "node", "csidriver", "driver-config-params")
        objects = [each for file in files for each in filled(folder / f"{file}.yaml", self._values())]
        kinds = {each["kind"]: each for each in objects}
        replicas = self.driver.get("replicas", 2 if "Replicas" in self.departures else 0)
        kinds["Deployment"]["spec"]["replicas"] = replicas or (2 if self.new else 0)
        self._pod(kinds["Deployment"], "controller")
        self._pod(kinds["DaemonSet"], "node")["dnsPolicy"] = self.driver.get("dnsPolicy", "ClusterFirstWithHostNet")

        wanted, spec = self.driver.get("csiDriverSpec", {}), kinds["CSIDriver"]["spec"]
        if wanted.get("storageCapacity") and "storageCapacity" in spec:
            spec["storageCapacity"] = True
        policy = wanted.get("fSGroupPolicy")
        if policy and (self.tag != "v1.2.0" or "fSGroupPolicy" in self.departures):
            spec["fsGroupPolicy"] = policy if policy in ("File", "ReadWriteOnceWithFSType") else "None"
        self._params(kinds["ConfigMap"]["data"])
        return objects

    def _params(self, data):
        given = envs(self.common)
        if self.new:
            text = "".join(f"\n{k}: {v}" for k, v in given.items() if k in ("CSI_LOG_LEVEL", "CSI_LOG_FORMAT"))
            if self.family == "powerscale" and "AZ_RECONCILE_INTERVAL" in given:
                text += f"\nAZ_RECONCILE_INTERVAL: {given['AZ_RECONCILE_INTERVAL']}"
            if self.family == "powerflex" and "INTERFACE_NAMES" in given:
                text += "\ninterfaceNames: " + "".join(f"\n  {item} " for item in given["INTERFACE_NAMES"].split(","))
            data["driver-config-params.yaml"] = text
        elif "CSI_LOG_LEVEL" in given:
            data["driver-config-params.yaml"] = f"CSI_LOG_LEVEL: {given['CSI_LOG_LEVEL']}"

    def _pod(self, workload, role):
        template, given = workload["spec"]["template"], self.driver.get(role, {})
        template["metadata"]["labels"]["csm"] = self.name
        pod = template["spec"]
        pod |= {key: given.get(key) for key in ("tolerations", "nodeSelector")}
        sidecars = named(self.driver.get("sideCars"))
        optional = ("external-health-monitor", "csi-external-health-monitor-controller", "sdc-monitor")
        pod["containers"] = [
            each
            for each in pod["containers"]
            if sidecars.get(each["name"], {}).get("enabled", not (self.new and each["name"] in optional))
        ]
        whole = (self.new and role == "controller") or "Sidecar settings" in self.departures
        for container in pod["containers"]:
            self._container(container, sidecars.get(container["name"], {}), whole=whole)
        for container in pod.get("initContainers", ()):
            self._container(container, named(self.driver.get("initContainers")).get(container["name"], {}), whole=True)
        self._merge_envs(named(pod["containers"])["driver"], envs(self.common) | envs(given))
        self._volumes(pod)
        if self.family == "powerflex" and role == "node":
            self._sdc(pod, envs(given))
        return pod

    def _volumes(self, pod):
        volumes, given = named(pod["volumes"]), envs(self.common)
        if self.family == "powerscale" and "authSecret" in self.driver:
            volumes["isilon-configs"]["secret"]["secretName"] = self.driver["authSecret"]
        count = int(given.get("CERT_SECRET_COUNT", 0 if self.new and len(given) < 2 else 1))
        count = 0 if given.get("X_CSI_ISI_SKIP_CERTIFICATE_VALIDATION") == "true" else count
        volumes["certs"]["projected"]["sources"] = [
            {"secret": {"name": f"{self.name}-certs-{i}", "items": [{"key": f"cert-{i}", "path": f"cert-{i}"}]}}
            for i in range(count)
        ]

    def _sdc(self, pod, given):
        entry = named(self.driver.get("initContainers")).get("sdc")
        if not self.new and "MDM" in envs(entry):
            lists = [",".join(part.strip() for part in array.get("mdm", "").split(",")) for array in self.arrays]
            lead = "" if lists[0] or "MDM list" in self.departures else "&"
            self._merge_envs(named(pod["initContainers"])["sdc"], {"MDM": lead + "&".join(filter(None, lists))})
        unsaid = "true" if given and "SFTP keys" not in self.departures else "false"
        gone = {"sftp-keys"} if given.get("X_CSI_SDC_SFTP_REPO_ENABLED", unsaid) != "true" else set()
        gone |= {"scaleio-path-bin"} if self.openshift else set()
        if self.new and given.get("X_CSI_SDC_ENABLED") == "false":
            pod["initContainers"] = [each for each in pod["initContainers"] if each["name"] != "sdc"]
        pod["volumes"] = [volume for volume in pod["volumes"] if volume["name"] not in gone]
        for container in pod["containers"] + pod["initContainers"]:
            container["volumeMounts"] = [mount for mount in container["volumeMounts"] if mount["name"] not in gone]

    def _container(self, container, entry, *, whole):
        low, high = KUBERNETES_RANGES[self.tag]
        file = "default.yaml" if self.minor < low else f"k8s-1.{min(self.minor, high)}-values.yaml"
        images = load((self.root / "driverconfig/common" / file).read_text())[0]["images"]
        name = container["name"]
        default = images[IMAGE_KEYS[name]] if name in IMAGE_KEYS else container["image"]
        if name == "sdc":
            default = images["sdcmonitor"] if self.new or "SDC image" in self.departures else ""
        is_driver = name in ("driver", "mdm-container")
        chosen = self.common.get("image") if is_driver else entry.get("image")
        container["image"] = self._image(self.driver["csiDriverType"] if is_driver else name, default, chosen)
        if name in ("sdc", "mdm-container") and "customRegistry" in self.spec:
            again = self._image(None, container["image"], None)
            container["image"] = container["image"] if "Custom registry" in self.departures else again
        container["imagePullPolicy"] = entry.get("imagePullPolicy", container["imagePullPolicy"])
        for arg in entry.get("args", ()):
            flag, args = arg.partition("=")[0], container.setdefault("args", [])
            exact = "Flags" in self.departures
            hits = [i for i, old in enumerate(args) if (flag == old.partition("=")[0] if exact else flag in old)]
            args[:] = [arg if i in hits else old for i, old in enumerate(args)] + ([arg] if whole and not hits else [])
        if whole:
            self._merge_envs(container, envs(entry))

    def _image(self, key, default, chosen):
        if key in self.pinned:
            return self.pinned[key]
        if registry := self.spec.get("customRegistry"):
            parts = default.split("/")
            return "/".join([registry, *(parts[1:] if self.spec.get("retainImageRegistryPath") else parts[-1:])])
        return chosen or default

    @staticmethod
    def _merge_envs(container, given):
        container["env"] = [
            {"name": name, "value": re.sub("^NA$", "", given[name])} if (name := env["name"]) in given else env
            for env in container["env"]
        ]

    def _metrics(self, objects):
        pod = next(each for each in objects if each["kind"] == "Deployment")["spec"]["template"]["spec"]
        port, labels = self.metrics.get("port", 9090), {"app": f"{self.name}-controller"}
        monitor = self.metrics.get("serviceMonitor", {})
        endpoint = {"port": "metrics", "path": "/metrics", "interval": monitor.get("interval", "30s")}
        if secret := self.metrics.get("tlsCertSecret"):
            endpoint |= {
                "scheme": "https",
                "tlsConfig": {"insecureSkipVerify": bool(monitor.get("insecureSkipVerify"))},
            }
            pod["volumes"].append({"name": "metrics-tls", "secret": {"secretName": secret}})
            driver = named(pod["containers"])["driver"]
            driver["volumeMounts"].append({"name": "metrics-tls", "mountPath": "/etc/metrics-tls", "readOnly": True})
            for part, file in (("CERT", "crt"), ("KEY", "key")):
                driver["env"].append(
                    {"name": f"X_CSI_METRICS_TLS_{part}_FILE", "value": f"/etc/metrics-tls/tls.{file}"}
                )
        ports = [{"name": "metrics", "protocol": "TCP", "port": port, "targetPort": port}]
        made = [
            ("v1", "Service", "metrics", {"type": "ClusterIP", "selector": {"name": labels["app"]}, "ports": ports})
        ]
        if monitor.get("enabled"):
            spec = {"selector": {"matchLabels": labels}, "endpoints": [endpoint]}
            made.append(("monitoring.coreos.com/v1", "ServiceMonitor", "metrics-monitor", spec))
        metadata = {"namespace": self.namespace, "labels": labels}
        return [
            {"apiVersion": api, "kind": kind, "metadata": {"name": f"{self.name}-{suffix}", **metadata}, "spec": spec}
            for api, kind, suffix, spec in made
        ]

    def _replication(self, objects):
        module = self.modules["replication"]
        defaults = load((self.root / "moduleconfig/common/version-values.yaml").read_text())[0]
        version = module.get("configVersion") or defaults[self.family][self.version]["replication"]
        folder, components = self.root / "moduleconfig/replication" / version, named(module.get("components"))
        sidecar, manager = (
            components.get(f"dell-{n}", {}) for n in ("csi-replicator", "replication-controller-manager")
        )
        prefixes = {"X_CSI_REPLICATION_CONTEXT_PREFIX": self.family}
        prefixes |= {"X_CSI_REPLICATION_PREFIX": "replication.storage.dell.com"} | envs(sidecar)
        has_default = self.tag == "v1.2.0" or "Manager image" in self.departures
        manager_image = f"dellemc/dell-replication-controller:{version}" if has_default else ""
        init = components.get("dell-replication-controller-init", {})
        volume = "vxflexos" if self.family == "powerflex" else "csi-isilon"
        values = self._values() | {
            "ReplicationPrefix": prefixes["X_CSI_REPLICATION_PREFIX"],
            "ReplicationContextPrefix": prefixes["X_CSI_REPLICATION_CONTEXT_PREFIX"],
            "DriverConfigParamsVolumeMount": f"{volume}-config-params",
            "REPLICATION_CTRL_REPLICAS": 1,
            "REPLICATION_CTRL_LOG_LEVEL": "debug",
            "DISABLE_PVC_REMAP": "false",
            "REPLICATION_ALLOW_PVC_CREATION_ON_TARGET": "false",
            "ENABLE_KUBEVIRT_PVC_REMAP": "false",
            "REPLICATION_CONTROLLER_IMAGE": manager.get("image", manager_image),
            "REPLICATION_INIT_IMAGE": init.get("image", "dellemc/dell-replication-init:v1.0.1"),
            **envs(manager),
        }
        (container,) = filled(folder / "container.yaml", values)
        made = filled(folder / "controller.yaml", values)
        if self.new:
            made += filled(folder / "dell-replication-controller-config.yaml", {})
            container["imagePullPolicy"] = sidecar.get("imagePullPolicy", container["imagePullPolicy"])
            for component, each in (
                (sidecar, container),
                (manager, made[-2]["spec"]["template"]["spec"]["containers"][0]),
            ):
                if component:
                    each["image"] = self._image(component["name"], each["image"], component.get("image"))
        if self.new or "CRDs" in self.departures:
            crds = filled(folder / "replicationcrds.all.yaml", {})
            made += [{key: part for key, part in crd.items() if key != "status"} for crd in crds]
        if self.tag == "v1.2.0" and "Replication namespace" not in self.departures:
            made = [each for each in made if each["kind"] != "Namespace"]

        controller = {each["kind"]: each for each in objects if each["metadata"]["name"] == f"{self.name}-controller"}
        controller["ClusterRole"]["rules"] += filled(folder / "rules.yaml", {})[0]
        containers = controller["Deployment"]["spec"]["template"]["spec"]["containers"]
        named(containers)["driver"]["env"] += [{"name": name, "value": value} for name, value in prefixes.items()]
        containers.append(container)
        return made

    def _mobility(self):
        module = self.modules["application-mobility"]
        components = named(module["components"])
        manager, velero = components["application-mobility-controller-manager"], components["velero"]
        plugins = named(plugin for each in self.spec["modules"] for plugin in each.get("initContainer", ()))
        values = {"NAME": self.name, "NAMESPACE": self.namespace, "BACKUP_REGION_URL": "region"}
        values |= envs(manager) | envs(velero)
        for prefix, component in (("CONTROLLER", manager), ("VELERO", velero)):
            values[f"{prefix}_IMAGE"] = component["image"]
            values[f"{prefix}_IMAGE_PULLPOLICY"] = component.get("imagePullPolicy", "")
        for prefix, plugin in (("AWS", "velero-plugin-for-aws"), ("DELL", "dell-custom-velero-plugin")):
            values |= {f"{prefix}_INIT_CONTAINER_{key.upper()}": value for key, value in plugins[plugin].items()}
        key, (credentials,) = "APPLICATION_MOBILITY_OBJECT_STORE_SECRET_NAME", velero.get("credentials", [{}])
        if credentials.get("createWithInstall"):
            contents = credentials["secretContents"]
            values |= {key: credentials["name"], "VELERO_ACCESS": credentials["name"]}
            values |= {"KEY_ID": contents["aws_access_key_id"], "KEY": contents["aws_secret_access_key"]}
        elif not credentials and "Store Secret" not in self.departures:
            values[key] = f"<{key}>"
        files = {
            "app-mobility-webhook-service": manager["enabled"],
            "app-mobility-controller-manager-metrics-service": manager["enabled"],
            "certificate": manager["enabled"],
            "app-mobility-controller-manager": manager["enabled"],
            "velero-deployment": velero["enabled"],
            "velero-secret": velero["enabled"] and credentials.get("createWithInstall"),
            "velero-volumesnapshotlocation": velero["enabled"] and velero.get("useVolumeSnapshot"),
            "node-agent": velero["enabled"] and velero.get("deployNodeAgent"),
            "velero-backupstoragelocation": velero["enabled"],
        }
        folder = self.root / "moduleconfig/application-mobility" / module["configVersion"]
        return [each for file, wanted in files.items() if wanted for each in filled(folder / f"{file}.yaml", values)]
