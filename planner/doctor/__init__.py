"""Explains why volumes are stuck.

`reader` takes a snapshot of the cluster, and `diagnose` turns it into findings. Every module but `reader` is pure.
"""
