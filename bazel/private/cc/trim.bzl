"""Decides whether a target's files are compiled with only what they reach of torch's headers."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")

visibility(["//bazel/...", "//tests/..."])

TRIM_ATTRS = {
    "trim_headers": attr.bool(doc = "Whether the compilers see only those declarations of torch's and the standard library's headers that a file can reach. Extensions have it. It has no effect under `--trim_headers=false`."),
    "_trim": attr.label(default = "//tools/rules_torch/actions:trim", cfg = "exec"),
    "_trim_headers": attr.label(default = "//bazel/flags:trim_headers"),
}

def trims_headers(ctx, flags):
    """Returns whether a rule with TRIM_ATTRS does so for a compile with these flags."""

    # Such flags, and a DLL's exports, make code of functions that nothing calls.
    emits_all = gcc_of(ctx).format.shared_suffix == ".dll" or any(["-fkeep-" in flag or "keep-device-functions" in flag for flag in flags])
    return ctx.attr.trim_headers and ctx.attr._trim_headers[BuildSettingInfo].value and not emits_all
