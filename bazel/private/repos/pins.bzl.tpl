"""The pinned bundles."""

PINS = {name: struct(**pin) for name, pin in %{pins}.items()}

_REPOSITORIES = %{repositories}

def pinned(bundle, target):
    """Returns the label of a target in a bundle's repository."""
    if bundle not in _REPOSITORIES:
        fail("No lock is named %r. The locks are: %s." % (bundle, ", ".join(_REPOSITORIES)))
    return Label("@%s//:%s" % (_REPOSITORIES[bundle], target))
