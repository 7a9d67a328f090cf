"""Runs a plan's typed steps and emits events. It knows no operation, and never plans."""
