"""Writes a wheel, a zip or a conda package from one description of a staged tree."""
