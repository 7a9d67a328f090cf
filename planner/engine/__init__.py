"""The use cases. Every command that writes is load, refresh, decide, render, plan, lock and run."""
