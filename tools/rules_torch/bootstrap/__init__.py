"""The entry points under tools/. They run on the host's Python, and start pinned programs."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
