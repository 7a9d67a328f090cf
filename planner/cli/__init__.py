"""The commands: options, wiring and exit codes."""
