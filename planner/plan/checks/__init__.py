"""Preflight: each check reads the snapshot and yields blockers, and warnings as text."""
