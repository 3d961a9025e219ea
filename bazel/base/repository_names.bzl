"""What the pinned repositories are called."""

REPOSITORY_PREFIX = "rt_"

def repository_name(bundle):
    """Returns the name of a bundle's repository."""
    return REPOSITORY_PREFIX + bundle.replace("-", "_").replace(".", "_")
