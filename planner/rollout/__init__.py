"""Replaces a DaemonSet's pods under a policy. It knows nothing of releases."""
