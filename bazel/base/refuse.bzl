"""A target that fails at analysis, for the branch of a `select` that cannot work."""

def _refuse_impl(ctx):
    fail(ctx.attr.message)

_refuse = rule(implementation = _refuse_impl, attrs = {"message": attr.string(mandatory = True)})

def refuse(name, message, **kwargs):
    """Declares a target that stops any build that depends on it.

    Args:
        name: The target's name.
        message: What cannot work, why, and what would.
        **kwargs: Common attributes.
    """
    _refuse(name = name, message = message, tags = ["manual"], **kwargs)
