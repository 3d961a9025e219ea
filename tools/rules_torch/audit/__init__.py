"""Checks that a wheel, a zip or a conda package is sound, whoever built it."""
