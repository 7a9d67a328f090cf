"""Runs a plan: write, gate, roll nodes, prune, restore."""
