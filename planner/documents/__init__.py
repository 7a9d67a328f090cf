"""YAML and JSON as Kubernetes reads them, with file and line. Pure."""
