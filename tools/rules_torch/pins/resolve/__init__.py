"""Turns what the manifest wants into locks, by asking the registries."""
