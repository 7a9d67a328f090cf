"""Bundles: a vendor's operator as data, and the templates that render it."""
