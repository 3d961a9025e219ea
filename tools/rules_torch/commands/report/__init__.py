"""Explain builds from Bazel's execution logs."""
