"""From a manifest to files in the store: resolve, lock, fetch."""
