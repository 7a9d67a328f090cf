"""Small manifests for tests. The pause image runs on real kubelets too."""

from planner.kube.objects import uid_of

PAUSE = "registry.k8s.io/pause"
V1, V2, V3 = f"{PAUSE}:3.9", f"{PAUSE}:3.10", f"{PAUSE}:3.8"


def thing(api_version, kind, name, *, annotations=None, labels=None, namespace=None, **body):
    optional = {"annotations": annotations, "labels": labels, "namespace": namespace}
    metadata = {"name": name, **{key: value for key, value in optional.items() if value}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def config_map(name="settings", /, **data):
    return thing("v1", "ConfigMap", name, data=data)


def template(name, image, *, reads=None, container=None, **pod):
    main = {"name": "main", "image": image, **(container or {})}
    if reads:
        main["envFrom"] = [{"configMapRef": {"name": reads}}]
    spec = {"terminationGracePeriodSeconds": 1, "containers": [main], **pod}
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def workload(kind, name, image, spec, annotations, pod):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, image, **pod), **(spec or {})}
    return thing("apps/v1", kind, name, annotations=annotations, spec=spec)


def daemonset(image=V1, budget=1, *, name="agent", driver=None, spec=None, annotations=None, **pod):
    strategy = {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": budget}}}
    manifest = workload("DaemonSet", name, image, strategy | (spec or {}), annotations, pod)
    if driver:
        manifest["spec"]["template"]["spec"]["containers"].append(
            {
                "name": "registrar",
                "image": "example.test/csi-node-driver-registrar:v1",
                "args": [f"--kubelet-registration-path=/var/lib/kubelet/plugins/{driver}/csi.sock"],
            }
        )
    return manifest


def deployment(image=V1, replicas=1, *, name="web", spec=None, annotations=None, **pod):
    count = {} if replicas is None else {"replicas": replicas}
    return workload("Deployment", name, image, count | (spec or {}), annotations, pod)


def job(name, image=V1, *, annotations=None, **spec):
    spec = {"backoffLimit": 0, "template": template(name, image, restartPolicy="Never"), **spec}
    return thing("batch/v1", "Job", name, annotations=annotations, spec=spec)


def csi_driver(name, **spec):
    return thing("storage.k8s.io/v1", "CSIDriver", name, spec=spec)


def bound_volume(name, driver, namespace):
    """A PersistentVolume, and the claim of the same name that it is bound to."""
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    source = {"capacity": {"storage": "1Gi"}, "csi": {"driver": driver, "volumeHandle": name}}
    request = {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
    return [
        thing("v1", "PersistentVolume", name, spec=common | source),
        thing("v1", "PersistentVolumeClaim", name, namespace=namespace, spec=common | request),
    ]


def secret(name="credentials", /, **values):
    return thing("v1", "Secret", name, stringData=values)


def role_binding(name, role):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    subjects = [{"kind": "ServiceAccount", "name": "default"}]
    return thing("rbac.authorization.k8s.io/v1", "RoleBinding", name, roleRef=reference, subjects=subjects)


def autoscaler(name="web"):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return thing("autoscaling/v2", "HorizontalPodAutoscaler", name, spec={"scaleTargetRef": target, "maxReplicas": 9})


def widget_crd(group, versions=("v1",), **fields):
    """The first version is the stored one. With no fields, a Widget's spec may hold anything."""
    spec = {"type": "object", **({"properties": fields} if fields else {"x-kubernetes-preserve-unknown-fields": True})}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": v, "served": True, "storage": v == versions[0], "schema": schema} for v in versions],
    }
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=definition)


def open_crd(group, kind, scope="Namespaced", plural=None):
    """Stands in for another project's CRD: any field is allowed, and the status is written with the rest."""
    names = {"kind": kind, "plural": plural or f"{kind.lower()}s"}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec = {"group": group, "scope": scope, "names": names, "versions": [version]}
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{group}", spec=spec)


def widget(group, name="one", *, version="v1", **spec):
    return thing(f"{group}/{version}", "Widget", name, spec=spec)


def widget_webhook(group, client_config):
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": ["widgets"], "operations": ["CREATE", "UPDATE"]}
    webhook = {
        "name": f"check.{group}",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [rule],
        "clientConfig": client_config,
    }
    return thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", group, webhooks=[webhook])


def owned_by(owner, manifest):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": owner["metadata"]["name"]}
    reference |= {"uid": uid_of(owner), "controller": True, "blockOwnerDeletion": True}
    return {**manifest, "metadata": {**manifest["metadata"], "ownerReferences": [reference]}}
