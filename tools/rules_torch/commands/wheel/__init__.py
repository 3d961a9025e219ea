"""Builds wheels of a setup.py project."""
