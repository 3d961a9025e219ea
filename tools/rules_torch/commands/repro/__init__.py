"""Builds twice in different places with no cache, and finds where the builds part."""
