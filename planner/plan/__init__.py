"""Turns an attempt and its diff into typed steps. Only plan/checks/ reads the cluster."""
