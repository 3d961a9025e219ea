"""Move pinned dependencies, one at a time, and show what each move changes."""
