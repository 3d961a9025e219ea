"""Runs the function that chooses an extension's architectures, from the pinned source."""

import ast
import collections
import os
import re
import warnings
from types import SimpleNamespace

import pytest

from rules_torch.pins import fetch, lock
from support.pytorch import with_patch


@pytest.fixture(scope="module")
def source():
    return (fetch.tree(lock.named("pytorch")) / "torch/utils/cpp_extension.py").read_text()


def patched():
    return with_patch("extension_archs.patch")["cpp_extension.py"]


@pytest.fixture(autouse=True)
def no_list(monkeypatch):
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)


def codes(source, built, gpus=()):
    torch = SimpleNamespace(
        _C=SimpleNamespace(_cuda_getArchFlags=lambda: built),
        version=SimpleNamespace(cuda=built and "12.8"),
        cuda=SimpleNamespace(
            device_count=lambda: len(gpus),
            get_device_capability=lambda index: gpus[index],
            get_arch_list=lambda: built.split(),
        ),
    )
    name = "_get_cuda_arch_flags"
    function = next(node for node in ast.parse(source).body if getattr(node, "name", "") == name)
    scope = {"torch": torch, "os": os, "re": re, "collections": collections, "warnings": warnings}
    exec("from __future__ import annotations\n" + ast.unparse(function), scope)
    with warnings.catch_warnings(action="ignore"):
        return {flag.partition(",code=")[2] for flag in scope[name]()}


def test_without_a_gpu_the_built_architectures_are_used(source):
    built = "sm_80 sm_90a sm_120 compute_120"
    with pytest.raises(IndexError):
        codes(source, built)
    assert codes(patched(), built) == set(built.split())


def test_a_gpu_or_the_variable_still_decides(source, monkeypatch):
    assert codes(patched(), "sm_70 sm_90", gpus=[(8, 6)]) == {"sm_86", "compute_86"}
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "7.5")
    assert codes(patched(), "sm_70 sm_90") == {"sm_75"}


def test_a_cpu_build_says_what_is_missing(source):
    with pytest.raises(RuntimeError, match="this PyTorch has no CUDA"):
        codes(patched(), None)
