"""What differs between target platforms."""

load("@rules_torch_pins//:pins.bzl", "pinned")

# suffix: ends the names of the platform's bundles.
PLATFORMS = {
    "linux_x86_64": struct(
        constraints = [Label("@platforms//os:linux"), Label("@platforms//cpu:x86_64")],
        suffix = "",
    ),
}

def by_platform(value_of):
    """Returns a `select` of `value_of(name)` for each platform."""
    return select(
        {Label(":is_" + name): value_of(name) for name in PLATFORMS},
        no_match_error = "rules_torch builds for these platforms: %s." % ", ".join(PLATFORMS),
    )

def pinned_for_platform(bundle, target):
    """Returns a `select` of a target in the target platform's form of a bundle."""
    return by_platform(lambda name: pinned(bundle + PLATFORMS[name].suffix, target))
