"""Builds wheels of Python projects."""
