"""The rules of the workspaces that `rules-torch wheel` writes for itself. They are no public interface."""

load(":compile.bzl", _gcc_call = "gcc_call", _nvcc_call = "nvcc_call")

visibility("public")

gcc_call = _gcc_call
nvcc_call = _nvcc_call
