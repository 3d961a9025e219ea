"""Readers of binaries and of the archives that hold them."""
