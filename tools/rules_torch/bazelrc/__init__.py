"""Gives another workspace the flags and configs of rules_torch."""
