"""What runs inside Bazel actions, and so is part of cache keys. See BUILD.bazel."""
