"""Compares desired objects with live ones, and works out which field manager owns each field."""
