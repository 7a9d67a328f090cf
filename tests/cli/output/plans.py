"""Plans to print, made with no cluster."""

import json

from planner.engine.offline import offline_plans
from planner.plan.settings import Settings
from planner.render.facts import Facts
from planner.render.request import RenderOptions, read_request
from planner.render.sources.files import read_bytes


def request(objects):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return read_request(read_bytes(text.encode(), "app.json"), RenderOptions(release="app", namespace="apps"))


def plan_between(before, after):
    [(_, plan)] = offline_plans(request(after), request(before) if before else None, "base", Facts(), Settings())
    return plan


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def workload(kind="Deployment", *, spec=None, **container):
    containers = [{"name": "app", "image": "registry.example/team/app:1.0", **container}]
    template = {"metadata": {"labels": {"app": "app"}}, "spec": {"containers": containers}}
    spec = {"selector": {"matchLabels": {"app": "app"}}, "template": template, **(spec or {})}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "app"}, "spec": spec}
