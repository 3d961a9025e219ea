"""Answers a build's calls of its compilers, each with its real result."""
