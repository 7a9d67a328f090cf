# From the root of a checkout: docker build -f docs/integrations/in-cluster/Dockerfile -t REGISTRY/planner .
FROM python:3.13-slim
COPY . /source
RUN pip install --no-cache-dir /source && rm -r /source
USER 65532
ENTRYPOINT ["planner"]
