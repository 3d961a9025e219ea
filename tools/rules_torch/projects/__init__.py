"""Follows a project's own build: `passes` runs it on a `machine` whose compilers make `calls`."""
