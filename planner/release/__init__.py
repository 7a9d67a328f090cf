"""A release's life cycle, and what is stored of it in the cluster: the record, revisions, undo log and lock."""
