"""Reads from a cluster all that a plan, a status or a diagnosis needs. Never writes."""
