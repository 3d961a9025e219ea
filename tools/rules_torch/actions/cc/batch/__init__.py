"""Preprocesses several files as one, and keeps apart those that would change each other."""
