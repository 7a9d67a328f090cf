"""What the benchmarks apply."""

import base64

from tests.support.manifests import V1, config_map, deployment, thing

RBAC = "rbac.authorization.k8s.io"


def services(count):
    """Ten objects of nine kinds for each service."""
    return [manifest for number in range(count // 10) for manifest in _service(f"service-{number:04}")]


def config_maps(count):
    """The server's cheapest kind, which leaves planner's start-up the least to hide behind."""
    return [_settings(f"settings-{number:05}") for number in range(count)]


MIXES = {"services": services, "configmaps": config_maps}


def with_ten_changes(objects):
    """Five Deployments get another image, where there are any, and ConfigMaps make up the ten."""
    deployments = [manifest for manifest in objects if manifest["kind"] == "Deployment"][:5]
    for manifest in deployments:
        manifest["spec"]["template"]["spec"]["containers"][0]["image"] += "-patched"
    for manifest in [manifest for manifest in objects if manifest["kind"] == "ConfigMap"][len(deployments) - 10 :]:
        manifest["data"]["LOG_LEVEL"] = "debug"
    return objects


def _settings(name):
    return config_map(name, LOG_LEVEL="info", WORKERS="4", UPSTREAM=f"https://{name}.example.test", TIMEOUT="30s")


def _service(name):
    selector = {"matchLabels": {"app": name}}
    container = {
        "args": ["--listen=:8080", "--config=/etc/service/routes.conf"],
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": name, "key": "password"}}}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "volumeMounts": [{"name": "routes", "mountPath": "/etc/service"}],
    }
    pod = {"serviceAccountName": name, "volumes": [{"name": "routes", "configMap": {"name": f"{name}-routes"}}]}
    routes = "".join(f"route /api/v1/resource-{number} to {name}:8080 timeout 30s\n" for number in range(20))
    rule = {"apiGroups": [""], "resources": ["configmaps", "endpoints"], "verbs": ["get", "list", "watch"]}
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name}],
    }
    ingress = [{"from": [{"podSelector": {"matchLabels": {"app": "gateway"}}}], "ports": [{"port": 8080}]}]
    objects = [
        # No replicas: kubectl waits for no pod, and planner would.
        deployment(V1, 0, name=name, reads=name, container=container, **pod),
        thing("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80, "targetPort": "http"}]}),
        _settings(name),
        config_map(f"{name}-routes", **{"routes.conf": routes}),
        thing("v1", "Secret", name, data={"password": base64.b64encode(name.encode() * 3).decode()}),
        thing("v1", "ServiceAccount", name),
        thing(f"{RBAC}/v1", "Role", name, rules=[rule]),
        thing(f"{RBAC}/v1", "RoleBinding", name, **binding),
        thing("networking.k8s.io/v1", "NetworkPolicy", name, spec={"podSelector": selector, "ingress": ingress}),
        thing("policy/v1", "PodDisruptionBudget", name, spec={"selector": selector, "maxUnavailable": 1}),
    ]
    for manifest in objects:
        manifest["metadata"]["labels"] = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "shop"}
    return objects
