"""Explains stuck volumes from a snapshot of the cluster. Pure."""
