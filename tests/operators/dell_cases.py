"""Resources for Dell's operator: its own samples, and random ones."""

import random
from functools import cache

from planner.documents.parse import parse
from planner.render.bundles.bundle import built_in_bundles
from tests.operators.bench import Case
from tests.render.dell_inputs import ARRAYS, arrays_secret, csm, envs
from tests.render.helpers import config_map, manifest, pod_of, rendered

(BUNDLE,) = (bundle for bundle in built_in_bundles() if bundle.name == "dell-csm")
DRIVERS = {name: BUNDLE.component(name) for name in BUNDLE.names_in(BUNDLE.slots[0])}
MODULES = {name: BUNDLE.component(name) for name in ("replication", "resiliency", "authorization", "observability")}
# How many random resources each tag of the operator judges.
COUNTS = {"v1.2.0": 12, "v1.4.4": 30, "v1.6.1": 8, "v1.7.0": 25, "v1.9.1": 55, "v1.11.3": 10, "v1.12.1": 90}
_SIDECARS = ("attacher", "provisioner", "resizer", "snapshotter", "registrar")
_MONITORS = ("external-health-monitor", "csi-external-health-monitor-controller", "sdc-monitor")
_TOLERATIONS = [
    {"key": "node-role.kubernetes.io/control-plane", "operator": "Exists", "effect": "NoSchedule"},
    {"key": "storage", "operator": "Equal", "value": "dell", "effect": "NoExecute", "tolerationSeconds": 30},
]


def samples(checkout):
    """Returns each sample for one of the five drivers, with the tag of the operator that can install it."""
    found = []
    for path in sorted(checkout.glob("samples/**/*.yaml")):
        if "kind: ContainerStorageModule" in (text := path.read_text()):
            (resource,) = (each.content for each in parse(text, str(path)) if BUNDLE.handles(each.content))
            if resource["spec"].get("driver", {}).get("csiDriverType") in DRIVERS:
                found.append(Case(str(path.relative_to(checkout)), resource, _secrets_for(resource)))
    return found


def judge_of(case):
    """Returns the tag of the operator that planner follows for this resource's version."""
    return case.request().bundle_input.version.release


def _secrets_for(resource):
    name, namespace = resource["metadata"]["name"], resource["metadata"]["namespace"]
    driver = resource["spec"]["driver"]
    if driver["csiDriverType"] == "powerflex":
        return (arrays_secret(ARRAYS[1:], f"{name}-config", namespace),)
    # The operator asks for these, though no pod mounts them.
    unused = {driver.get("authSecret") or f"{name}-creds", f"{name}-certs-0"}
    data = dict.fromkeys(("config", "username", "password", "cert-0"), "dummy")
    return tuple(manifest("v1", "Secret", each, namespace, stringData=data) for each in sorted(unused))


def random_cases(tag):
    """Every pair of driver and version that the tag judges comes once, before any comes again."""
    pairs = [
        (name, version)
        for name, driver in DRIVERS.items()
        for version in driver.versions
        if (version.name.startswith("v2.16") if tag == "v1.11.3" else version.release == tag)
        if (name, version.name) != ("powerflex", "v2.15.2")  # No tag that is run here ships it.
    ]
    return [_Dice(f"{tag}/{seed}", *pairs[seed % len(pairs)]).case() for seed in range(COUNTS.get(tag, 0))]


@cache
def _default_envs(kind, version):
    plain = rendered(csm(kind, version))
    pods = {"controller": pod_of(plain, "Deployment", "store-controller"), "node": pod_of(plain)}
    return {
        role: {each["name"]: each.get("value") for each in container["env"] if "valueFrom" not in each}
        for role, pod in pods.items()
        for container in pod["containers"]
        if container["name"] == "driver"
    }


class _Dice(random.Random):
    def __new__(cls, seed, *_):
        return super().__new__(cls, seed)

    def __init__(self, seed, kind, version):
        super().__init__(seed)
        self.name, self.kind, self.version = f"{seed} {kind} {version.name}", kind, version
        self.by_release = bool(version.aliases) and not version.name.startswith("v2.15") and self.random() < 0.5
        self.is_old = not version.features["defaults"]  # Its operator fills in little.
        self.envs = _default_envs(kind, version.name)

    def some(self, chance=0.5, **fields):
        return {key: value for key, value in fields.items() if self.random() < chance}

    def subset(self, items, chance=0.5):
        return [item for item in items if self.random() < chance]

    def image(self, name, *, is_needed=False):
        return {} if self.by_release else self.some(1 if is_needed else 0.3, image=f"example.com/mirror/{name}:1")

    def case(self):
        driver = self.some(
            replicas=self.randint(1, 3),
            dnsPolicy=self.choice(["ClusterFirstWithHostNet", "Default"]),
            csiDriverSpec=self.some(
                fSGroupPolicy=self.choice(["File", "None", "ReadWriteOnceWithFSType"]),
                storageCapacity=self.random() < 0.5,
            ),
            controller=self.role("controller"),
            node=self.role("node"),
            sideCars=[*map(self.sidecar, self.subset(_SIDECARS, 0.3)), *map(self.monitor, self.subset(_MONITORS))],
        )
        driver |= self.some(0.2, authSecret="other-creds") | {"common": self.common()}
        # Without these, the operator writes workloads that the API server refuses.
        driver |= {"authSecret": "powermax-creds"} if self.uses_secret and "authSecret" not in driver else {}
        if self.kind == "powerflex" and (self.is_old or self.random() < 0.5):
            sdc = {"image": "example.com/mirror/sdc:1"} if self.is_old else self.image("sdc")
            driver["initContainers"] = [{"name": "sdc", "envs": envs(MDM="192.0.2.9")} | sdc]
        spec, maps = {}, ()
        if self.by_release:
            spec["version"] = self.choice(self.version.aliases)
            if self.random() < 0.4:
                spec |= {"customRegistry": "mirror.example.com"} | self.some(retainImageRegistryPath=True)
            elif self.random() < 0.5 and not self.name.startswith("v1.11.3"):  # That one loses unlisted images.
                images = {key: f"example.com/pinned/{key}:1" for key in self.subset([self.kind, *_SIDECARS])}
                listed = f"- version: {spec['version']}\n  images: {images}\n"
                maps = (config_map("csm-images", "dell", **{"versions.yaml": listed}),)
        version = None if self.by_release else self.version.name
        resource = csm(self.kind, version, modules=self.modules(), spec=spec, **driver)
        # Dell's templates name some of PowerMax's objects, and those of the metrics, after these names alone.
        resource["metadata"]["name"] = {"powerflex": "vxflexos"}.get(self.kind, self.kind)
        return Case(self.name, resource, (*_secrets_for(resource), *maps))

    def changed_envs(self, defaults):
        """Returns other values for some of the variables that are a switch, a number or empty."""
        changed = {}
        for name, value in self.subset(defaults.items(), 0.2):
            if value in ("true", "false"):
                changed[name] = self.choice(["true", "false"])
            elif not value or value.isdigit():
                changed[name] = self.choice(["true", "false"]) if "ENABLE" in name else str(self.randint(1, 9))
        return changed

    def common(self):
        values = self.changed_envs(self.envs["controller"] | self.envs["node"]) | self.some(
            CSI_LOG_LEVEL=self.choice(["debug", "info"]),
            CSI_LOG_FORMAT="JSON",
            CERT_SECRET_COUNT=str(self.randint(0, 1)),
        )
        values |= self.some(0.8, KUBELET_CONFIG_DIR=self.choice(["/var/lib/kubelet"] * 3 + ["/data/kubelet"]))
        if self.kind == "powermax" and self.version.features["secretMode"]:
            values |= self.some(0.7, X_CSI_REVPROXY_USE_SECRET="true")
        self.uses_secret = "X_CSI_REVPROXY_USE_SECRET" in values
        policy = self.some(imagePullPolicy=self.choice(["Always", "IfNotPresent"]))
        return self.image("driver") | policy | {"envs": envs(**values)}

    def role(self, role):
        return self.some(
            envs=envs(**self.changed_envs(self.envs[role])),
            nodeSelector={"storage": role},
            tolerations=self.subset(_TOLERATIONS),
        )

    def sidecar(self, name):
        flags = self.subset(["--timeout=77s", "--kube-api-qps=9", "--volume-name-prefix=abc"], 0.3)
        return {"name": name} | self.image(name) | self.some(0.3, args=flags, imagePullPolicy="Always")

    def monitor(self, name):
        # Up to v1.7.0, the operator crashes on an sdc-monitor with no envs.
        settings = {"envs": envs(HOST_PID="1", MDM="192.0.2.9")} if name == "sdc-monitor" else {}
        return {"name": name, "enabled": self.random() < 0.6} | settings

    def modules(self):
        chosen = [
            getattr(self, name)(row)
            for name, module in MODULES.items()
            if self.kind in module.extends and self.random() < 0.35
            if (row := self.module_row(module)) and self.goes_with(name, row)
        ]
        chosen += [self.proxy()] if self.kind == "powermax" else []
        self.shuffle(chosen)
        return chosen

    def module_row(self, module):
        line = self.version.name.split(".")[:2]
        suited = [each for each in module.versions if each.release == self.version.release and each.default_from]
        return next((each for each in reversed(suited) if each.default_from.split(".")[:2] == line), None)

    def goes_with(self, name, row):
        if name == "resiliency":
            return self.kind != "powermax" or row.features["powermax"]
        if name == "authorization" and self.kind == "powermax" and row.features["driverSecret"]:
            return self.uses_secret
        return self.kind != "powerstore" or self.version.features["authorization"]

    def entry(self, name, row, *components):
        # Older operators do not always find a module's default version.
        is_needed = self.is_old or (
            not self.version.aliases and (name == "csireverseproxy" or self.kind == "powerflex")
        )
        is_named = not self.by_release and (is_needed or self.random() < 0.5)
        named = {"configVersion": row.name} if is_named else {}
        return {"name": name, "enabled": True, **named, "components": list(components)}

    def replication(self, row):
        settings = self.some(X_CSI_REPLICATION_PREFIX="example.com", X_CSI_REPLICATION_CONTEXT_PREFIX="ctx")
        manager = {"TARGET_CLUSTERS_IDS": "self"} | self.some(REPLICATION_CTRL_REPLICAS="2", DISABLE_PVC_REMAP="true")
        return self.entry(
            "replication",
            row,
            {"name": "dell-csi-replicator", "envs": envs(**settings)} | self.image("replicator"),
            {"name": "dell-replication-controller-manager", "envs": envs(**manager)}
            | self.image("manager", is_needed=self.is_old),
        )

    def resiliency(self, row):
        def podmon(role):
            flags = [f"--mode={role}", f"--arrayConnectivityPollRate={self.randint(1, 90)}"]
            given = self.some(args=flags) if row.features["defaultArgs"] else {"args": flags}
            return {"name": f"podmon-{role}"} | given | self.image("podmon")

        port = self.some(envs=envs(X_CSI_PODMON_API_PORT="8084"))
        return self.entry("resiliency", row, podmon("controller"), podmon("node") | port)

    def authorization(self, row):
        settings = {"PROXY_HOST": "auth.example.com"}
        key = self.choice(["SKIP_CERTIFICATE_VALIDATION"] * 3 + ["INSECURE"])
        settings |= self.some(0.7, **{key: self.choice(["true", "false"])})
        sidecar = {"name": "karavi-authorization-proxy", "envs": envs(**settings)} | self.image("sidecar")
        return self.entry("authorization", row, sidecar)

    def observability(self, row):
        family = DRIVERS[self.kind].data["family"]
        settings = self.some(**{f"{family.upper()}_MAX_CONCURRENT_QUERIES": "7", f"{family.upper()}_LOG_LEVEL": "WARN"})
        return self.entry(
            "observability",
            row,
            {"name": "otel-collector", "enabled": True} | self.image("collector"),
            {"name": "cert-manager", "enabled": False},
            {"name": f"metrics-{family}", "enabled": True, "envs": envs(**settings)} | self.image("metrics"),
        )

    def proxy(self):
        settings = {
            "X_CSI_REVPROXY_TLS_SECRET": self.choice(["csirevproxy-tls-secret", "proxy-tls"]),
            "X_CSI_REVPROXY_PORT": self.choice(["2222", "3333"]),
            "X_CSI_CONFIG_MAP_NAME": self.choice(["powermax-reverseproxy-config", "proxy-config"]),
            "DeployAsSidecar": self.choice(["true", "true", "false"]),
        }
        proxy = {"name": "csipowermax-reverseproxy", "envs": envs(**settings)} | self.image(
            "proxy", is_needed=not self.version.aliases
        )
        return self.entry("csireverseproxy", self.module_row(BUNDLE.component("csireverseproxy")), proxy)
