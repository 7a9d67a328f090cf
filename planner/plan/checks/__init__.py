"""Preflight checks. Each is a module with a function `check(plan, cluster)` that yields blockers and warnings.

A check makes its own reads, and only when the plan calls for them. For a diff without a cluster, `cluster` is None.
"""
