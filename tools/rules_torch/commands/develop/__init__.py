"""Installs a package into an environment so that it follows its source."""
