"""What an extension takes from its torch, and what it refuses."""

load("@bazel_skylib//lib:unittest.bzl", "asserts")
load("//bazel/flags:values.bzl", "ARCH_CONFIGS")
load("//bazel/private/extension:official.bzl", "settings_for_torch")  # buildifier: disable=bzl-visibility
load(":helpers.bzl", "function_test")

def _settings(**flags):
    defaults = {"cuda": "cpu", "cuda_archs": "", "cxx11_abi": True, "torch": "official"}
    return settings_for_torch(defaults | {"sm" + arch: False for arch in ARCH_CONFIGS} | flags)

def _from_torch(env):
    for settings, expected in [
        (_settings(), ("2.6", False, "")),
        (_settings(cuda = "cu121"), ("2.6", False, "5.0;6.0;7.0;7.5;8.0;8.6;9.0")),
        (_settings(cuda = "cu130"), ("2.11", True, "7.5;8.0;8.6;9.0;10.0;12.0")),
        (_settings(cuda = "cu130", sm90 = True), ("2.11", True, "")),
        (_settings(cuda = "cu121", torch = "source"), ("source", True, "")),
    ]:
        asserts.equals(env, None, settings.error)
        asserts.equals(env, expected, tuple([settings.flags[name] for name in ("torch", "cxx11_abi", "cuda_archs")]))
    for settings, sides in [
        (_settings(cuda = "cu130", torch = "2.6"), ["CUDA 13.0", "torch 2.6.0 (CUDA 12.4)", "--torch=2.11"]),
        (_settings(cuda = "cu130", cxx11_abi = False), ["--cxx11_abi=false", "torch 2.11.0"]),
    ]:
        asserts.equals(env, [], [side for side in sides if side not in (settings.error or "")], settings.error)

from_torch_test = function_test(_from_torch)
