"""The pinned compilers and the cache for any command, among the user's own files and Python."""
