load("@rules_torch//toolchains:general.bzl", "general_toolchains")

exports_files(["pins.bzl"])

general_toolchains(name = "general") if %{is_hermetic} else None
