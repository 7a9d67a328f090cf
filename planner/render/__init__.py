"""Turns manifests, a custom resource and overrides into the objects of a release, with no cluster."""
