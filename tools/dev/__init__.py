"""Programs for this repository alone: its checks, reference pages and benchmark."""
