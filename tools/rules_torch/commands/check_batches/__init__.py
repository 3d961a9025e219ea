"""Compares the code of batches with that of their files compiled alone."""
