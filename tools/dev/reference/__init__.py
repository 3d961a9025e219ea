"""Writes the reference pages from the docstrings of the rules."""
