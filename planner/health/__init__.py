"""Objects and the time in; a verdict with a reason out. Pure."""
