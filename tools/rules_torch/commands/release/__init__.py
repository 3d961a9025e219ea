"""Builds every package of a release into one folder that installers can use as it is."""
