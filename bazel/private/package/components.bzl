"""Finds the components and the GPU code that a binary was linked from."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("@rules_torch_pins//:pins.bzl", "PINS")
load("//bazel/base:paths.bzl", "path_in_repository")
load("//bazel/base:providers.bzl", "ComponentInfo", "CudaCodeInfo")
load("//bazel/base:repository_names.bzl", "repository_name")

visibility(["//bazel/...", "//tests/..."])

LinkedFromInfo = provider(
    doc = "What a target and its dependencies are made of.",
    fields = {
        "components": "A depset of the targets that give ComponentInfo.",
        "direct_deps": "The labels of the target's own dependencies.",
        "gpu_codes": "A depset of codes such as `sm_90`.",
        "linker_inputs": "A depset of the LinkerInput of those dependencies.",
        "pinned": "A depset of the labels of C++ libraries that need a component.",
        "tools": "A depset of the bundles that compiled some of them, and that the variant does not imply.",
    },
)

_BUNDLES = {repository_name(name): name for name in PINS}

# The last three are how the rules depend on the runtimes of OpenMP, CUDA and GCC.
_EDGES = ["deps", "implementation_deps", "_openmp", "_runtime", "_gcc_runtime"]

def bundle_of(label):
    """Returns the name of the bundle that a label lies in, or None."""
    return _BUNDLES.get(label.workspace_name.replace("+", "~").rpartition("~")[2])

def _needs_component(target, attributes):
    bundle = bundle_of(target.label)
    if not bundle or CcInfo not in target or bundle.startswith("python-") or bundle.endswith("-toolkit"):
        return False

    # A vendor's headers only declare what its library defines, and that library has the component.
    declares_only = bundle.startswith("mkl-include") or "library" in PINS[bundle].facts
    return not declares_only or any([getattr(attributes, name, None) for name in ("archives", "shared", "srcs")])

def _targets(value):
    return [value] if type(value) == "Target" else value or []

def _linked_from_impl(target, ctx):
    visited = [dep for edge in _EDGES for dep in _targets(getattr(ctx.rule.attr, edge, None)) if LinkedFromInfo in dep]
    deps = [dep[LinkedFromInfo] for dep in visited]
    direct = [dep for dep in visited if CcInfo in dep]
    return [LinkedFromInfo(
        components = depset([target] if ComponentInfo in target else [], transitive = [dep.components for dep in deps]),
        direct_deps = [dep.label for dep in direct],
        gpu_codes = depset(target[CudaCodeInfo].arch_codes if CudaCodeInfo in target else [], transitive = [dep.gpu_codes for dep in deps]),
        linker_inputs = depset(transitive = [dep[CcInfo].linking_context.linker_inputs for dep in direct], order = "topological"),
        pinned = depset([target.label] if _needs_component(target, ctx.rule.attr) else [], transitive = [dep.pinned for dep in deps]),
        tools = depset([bundle_of(file.owner) for name in ("_old_llvm", "_new_llvm") for file in getattr(ctx.rule.files, name, [])], transitive = [dep.tools for dep in deps]),
    )]

linked_from = aspect(
    doc = "Collects LinkedFromInfo.",
    implementation = _linked_from_impl,
    attr_aspects = _EDGES,
)

def components_of(targets):
    """Returns the ComponentInfo of all that some binaries were linked from, sorted by name.

    Args:
        targets: Targets that `linked_from` has visited.

    Returns:
        A list of ComponentInfo.
    """
    found = depset(transitive = [target[LinkedFromInfo].components for target in targets]).to_list()
    names = [target[ComponentInfo].name for target in found]

    # A shared library's headers may have a static component of their own, which adds nothing.
    shared = [target[ComponentInfo].name for target in found if target[ComponentInfo].linkage != "static"]
    found = [target for target in found if target[ComponentInfo].linkage != "static" or target[ComponentInfo].name not in shared]
    for label in depset(transitive = [target[LinkedFromInfo].pinned for target in targets]).to_list():
        if bundle_of(label) not in names:
            fail("%s is part of a package, but nothing says what %s is, so its licence would be left out. Declare component(name = \"component\", pin = PIN, licenses = [...]) in its overlay, and add \":component\" to its deps." % (label, bundle_of(label)))
    for target in found:
        if not target[ComponentInfo].licenses and target[ComponentInfo].linkage != "shared":
            fail("%s has no licence file, and a package would contain its code. List the files in its `licenses`." % target.label)
    components = [target[ComponentInfo] for target in sorted(found, key = lambda target: (target[ComponentInfo].name, target.label.name))]
    installers = {library: component for component in components for library in component.installs}
    return [_left_to(installers.get(component.pin.facts.get("library")), component) for component in components]

def _left_to(installer, component):
    """Requires a shared library through the package that installs it: two pins of it would clash."""
    if not installer or component.linkage != "shared":
        return component
    fields = {field: getattr(component, field) for field in dir(component) if field not in ("to_json", "to_proto")}
    return ComponentInfo(**(fields | {field: getattr(installer, field) for field in ("conda", "markers", "requirement")}))

def license_names(files):
    """Returns each licence file's name in a package: its base name, unless two share one."""
    distinct = len({file.basename: None for file in files}) == len(files)
    return {file.path: file.basename if distinct else path_in_repository(file) for file in files}

def downloads(pin):
    """Returns the name, version, hash and package URL of each download that a lock holds.

    Args:
        pin: A value of PINS.

    Returns:
        A list of dicts.
    """
    if not pin.packages:
        purl = "pkg:generic/%s@%s" % (pin.name, pin.version.replace("+", "%2B"))
        return [{"name": pin.name, "purl": purl, "sha256": pin.sha256, "version": pin.version}] if pin.sha256 else []
    return [
        {
            "name": package["name"],
            "purl": "pkg:%s/%s@%s" % (pin.kind, package["name"], package["version"]) + (
                "?build={build}&subdir={subdir}".format(**package) if pin.kind == "conda" else ""
            ),
            "sha256": package["sha256"],
            "version": package["version"],
        }
        for package in pin.packages
    ]

def describe_component(component):
    """Returns a ComponentInfo as the packer reads it."""
    plain = ["conda", "license", "linkage", "markers", "name", "requirement", "static_symbols", "version", "wheel_dir"]
    return {field: getattr(component, field) for field in plain} | {
        "libraries": [file.path for file in component.libraries],
        "license_files": license_names(component.licenses),
        "pins": downloads(component.pin),
    }
