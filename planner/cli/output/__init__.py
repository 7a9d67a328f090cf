"""Text, Markdown, JSON and live progress, from plans and events."""
