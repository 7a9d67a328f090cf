"""Changes and a snapshot of the cluster in; phases, node waves and blockers out. Pure."""
