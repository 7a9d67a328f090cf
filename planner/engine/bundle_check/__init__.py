"""`planner bundles check`: everything that can be found out about a bundle with no cluster."""
