"""What is recorded in the cluster: inventory, revisions and the lock."""
