# From the root of a checkout:
#   docker build -f docs/integrations/argocd/Dockerfile -t registry.example.com/planner-argocd:1 .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY planner planner
COPY schemas schemas
COPY templates templates
RUN python -m venv /opt/planner && /opt/planner/bin/pip install --no-cache-dir .

FROM python:3.13-slim
COPY --from=build /opt/planner /opt/planner
COPY docs/integrations/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
ENV PATH=/opt/planner/bin:$PATH
USER 999
