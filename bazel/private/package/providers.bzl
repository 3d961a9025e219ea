"""The providers that pass between the packaging rules.

Their data goes to tools/rules_torch/actions/package as JSON, and description.py there gives its fields.
"""

visibility(["//bazel/...", "//tests/..."])

PackagePartInfo = provider(
    doc = "Files for a `package_tree`.",
    fields = {
        "data": "The part's description, as a dict.",
        "inputs": "A depset of the files that it reads.",
        "kind": "`files`, `templates` or `cmake`.",
    },
)

PackageTreeInfo = provider(
    doc = "A staged tree, which each package format writes in its own way.",
    fields = {
        "libraries": "The targets in `libraries`.",
        "linked": "A struct(section, target, file, path) for each library, extension and program.",
        "local_word": "That attribute.",
        "metadata": "A dict of the project's metadata.",
        "metadata_files": "The files that the metadata names.",
        "parts": "A struct(section, part) for each PackagePartInfo.",
        "root": "The folder that holds lib, bin, include and share.",
        "variant": "The VariantInfo.",
    },
)
