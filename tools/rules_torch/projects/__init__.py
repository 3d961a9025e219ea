"""Turns a setup.py or pyproject.toml project into a workspace of our rules, and builds it."""
