"""What an extension takes from its torch, and what it refuses."""

load("@bazel_skylib//lib:unittest.bzl", "asserts")
load("//bazel/flags:values.bzl", "ARCH_CONFIGS")
load("//bazel/private/extension:official.bzl", "settings_for_torch")  # buildifier: disable=bzl-visibility
load(":helpers.bzl", "function_test")

def _settings(platform = "linux_x86_64", stable_abi = "", **flags):
    defaults = {"cuda": "cpu", "cuda_archs": "", "cudart": "shared", "cxx11_abi": True, "cxx_standard": "17", "python": "3.12", "torch": "official"}
    return settings_for_torch(defaults | {"sm" + arch: False for arch in ARCH_CONFIGS} | flags, platform, stable_abi)

def _from_torch(env):
    for settings, expected in [
        (_settings(), ("2.6", False, "")),
        (_settings(cuda = "cu121"), ("2.6", False, "5.0;6.0;7.0;7.5;8.0;8.6;9.0")),
        (_settings(cuda = "cu126"), ("2.7", True, "5.0;6.0;7.0;7.5;8.0;8.6;9.0")),
        (_settings(cuda = "cu130"), ("2.11", True, "7.5;8.0;8.6;9.0;10.0;12.0")),
        (_settings(cuda = "13.0"), ("2.11", True, "7.5;8.0;8.6;9.0;10.0;12.0")),
        (_settings(cuda = "cu130", sm90 = True), ("2.11", True, "")),
        (_settings(cuda = "cu121", torch = "source"), ("source", True, "")),
        (_settings(python = "3.14t"), ("2.9", True, "")),
        (_settings(stable_abi = "2.10"), ("2.10", True, "")),
        (_settings(platform = "linux_aarch64"), ("2.6", True, "")),
    ]:
        asserts.equals(env, None, settings.error)
        asserts.equals(env, expected, tuple([settings.flags[name] for name in ("torch", "cxx11_abi", "cuda_archs")]))
    asserts.equals(env, "20", _settings(torch = "2.14").flags["cxx_standard"])
    for settings, sides in [
        (_settings(cuda = "cu130", torch = "2.6"), ["torch 2.6 is built for cu124", "go with cu130", "--config=cu121", "--torch=2.11"]),
        (_settings(cuda = "cu126", torch = "2.6"), ["another C++ ABI", "bump --add-torch 2.6.0+cu126", "--config=cu124"]),
        (_settings(cuda = "cu130", cxx11_abi = False), ["--cxx11_abi=false", "torch 2.11.0"]),
        (_settings(torch = "2.16", python = "3.10"), ["no wheel for Python 3.10", "--python=3.11", "--torch=2.14"]),
        (_settings(torch = "2.9", stable_abi = "2.10"), ["stable ABI of torch 2.10", "--torch=2.10"]),
        (_settings(platform = "linux_aarch64", cuda = "cu128"), ["only CUDA 13", "Use --config=cu130"]),
        (_settings(platform = "linux_aarch64", cuda = "cu130", torch = "2.10"), ["torch 2.10 is built for cpu", "--torch=2.11"]),
        (_settings(platform = "windows_x86_64"), ["MSVC"]),
    ]:
        asserts.equals(env, [], [side for side in sides if side not in (settings.error or "")], settings.error)

from_torch_test = function_test(_from_torch)
