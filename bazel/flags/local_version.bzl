"""Templates of the part of a version after `+`.

Python runs this file too (tools/rules_torch/pins/starlark.py), so it loads nothing.
"""

# Stands for the template of the target that is built.
TARGETS_OWN = "{default}"

FOR_PACKAGES = "{variant}"

# An extension works with one torch, so wheels for two must differ in name.
FOR_EXTENSIONS = "{variant}.torch{torch}"

def fill(template, source, words, torch, cxx11_abi):
    """Fills in a template of a local version or a requirement.

    Args:
        template: A text with placeholders such as `{cuda}`.
        source: Where it was written, for messages.
        words: The CUDA config, then a word for each choice that differs from the default.
        torch: The version of the torch that is built, or built against.
        cxx11_abi: Whether the build has the C++11 ABI.

    Returns:
        The text.
    """
    values = {
        "cuda": words[0],
        "cuda_major": words[0][:4],
        "cxx11_abi": "TRUE" if cxx11_abi else "FALSE",
        "torch": ".".join(torch.split(".")[:2]),
        "torch_version": torch.partition("+")[0],
        "variant": ".".join(words),
    }
    text = template
    for name, value in values.items():
        text = text.replace("{%s}" % name, value)
    if "{" in text or "}" in text:
        fail("%s is \"%s\", which has an unknown placeholder. There are: {%s}." % (source, template, "}, {".join(values)))
    return text
