"""Reads flags and macros as the `cc_*` rules do: `$(location)`, Make variables, then a shell's quotes."""

visibility(["//bazel/...", "//tests/..."])

def _substituted(ctx, attribute, text):
    if "$" not in text:
        return text
    names = ["additional_compiler_inputs", "additional_linker_inputs", "hdrs"]
    targets = {target.label: target for name in names for target in getattr(ctx.attr, name, [])}
    text = ctx.expand_location(text, targets.values())

    # Bazel would refuse a lone `$`, as in `$ORIGIN`.
    pieces = [piece.replace("$", "$$").replace("$$(", "$(") for piece in text.split("$$")]
    return ctx.expand_make_variables(attribute, "$$".join(pieces), {})

def _has_c_quotes(macro):
    """Whether a macro is written as C has it, `A="text"` or `A='c'`, and not escaped for a shell."""
    value = macro.partition("=")[2]
    if value.startswith("'") and value.endswith("'") and len(value) == (4 if value[1:2] == "\\" else 3):
        return True
    before, quote, after = macro.partition("\"")
    return quote and "'" not in before and "\\" not in before and not after.startswith("\\\"")

def expand_flags(ctx, attribute):
    """Returns the flags in a rule's attribute.

    Args:
        ctx: A rule context.
        attribute: The name of a list of strings.

    Returns:
        A list of single arguments.
    """
    flags = []
    for typed in getattr(ctx.attr, attribute):
        text = _substituted(ctx, attribute, typed)
        words = ctx.tokenize(text)
        flags += [text] if len(words) == 1 and text.startswith("-D") and _has_c_quotes(text) else words
    return flags

def expand_defines(ctx, attribute):
    """Returns the macros in a rule's attribute.

    Args:
        ctx: A rule context.
        attribute: The name of a list of strings.

    Returns:
        A list of `NAME` and `NAME=VALUE`.
    """
    macros = []
    for typed in getattr(ctx.attr, attribute):
        text = _substituted(ctx, attribute, typed)
        words = [text] if _has_c_quotes(text) else ctx.tokenize(text)
        macros += words if len(words) == 1 else [text]
    return macros
