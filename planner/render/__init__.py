"""A custom resource, overrides and a bundle in; manifests out. Pure."""
