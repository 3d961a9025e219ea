"""Says what a pinned library is, for licence files, requirements and the SBOM."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel/base:providers.bzl", "ComponentInfo")

visibility(["//bazel/...", "//tests/..."])

def _component_impl(ctx):
    pin = struct(**json.decode(ctx.attr.pin))
    return [
        CcInfo(),
        ComponentInfo(
            conda = ctx.attr.conda,
            installs = [],
            libraries = ctx.files.libraries,
            license = pin.license,
            licenses = ctx.files.licenses_,
            linkage = ctx.attr.linkage,
            markers = ctx.attr.markers,
            name = pin.name,
            packages = pin.packages,
            pin = pin,
            requirement = ctx.attr.requirement,
            static_symbols = ctx.attr.static_symbols,
            version = pin.version,
            wheel_dir = ctx.attr.wheel_dir,
        ),
    ]

_component = rule(
    implementation = _component_impl,
    attrs = {
        "conda": attr.string(),
        "libraries": attr.label_list(allow_files = True),
        # Every rule has a built-in attribute named `licenses`.
        "licenses_": attr.label_list(allow_files = True),
        "linkage": attr.string(default = "static", values = ["static", "shared", "bundled"]),
        "markers": attr.string(),
        "pin": attr.string(mandatory = True),
        "requirement": attr.string(),
        "static_symbols": attr.string_list(),
        "wheel_dir": attr.string(),
    },
    provides = [CcInfo, ComponentInfo],
)

def component(name, pin, licenses, **kwargs):
    """Describes a pinned library to the packaging rules. List it in that library's `deps`.

    A pinned library without one fails the build, and so does contained code without a licence file.

    | Linkage | Wheel | conda package | Archive | Archive without deps |
    |---|---|---|---|---|
    | `static` | Linked in | Linked in | Linked in | Linked in |
    | `bundled` | Copied | Copied | Copied | Copied |
    | `shared` | `Requires-Dist`, with its marker | `depends` | Copied | Left to the user |

    Copies keep their bytes and sonames. A conda package depends on conda's libgomp instead of copying it.

    Args:
        name: The target's name, by convention `component`.
        pin: `PIN` from the repository's `pin.bzl`.
        licenses: The licence files, which packages that contain the library carry.
        **kwargs: `static_symbols`, and for a shared library `linkage`, `libraries`, `requirement`,
            `markers`, `wheel_dir` and `conda`, as `ComponentInfo` describes them.
    """
    _component(name = name, pin = json.encode(pin), licenses_ = licenses, **kwargs)
