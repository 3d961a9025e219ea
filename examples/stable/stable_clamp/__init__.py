"""A PyTorch operator with CPU and CUDA kernels, for every torch from 2.10 on."""

import importlib

import torch

importlib.import_module("stable_clamp._C")


def clamp(values: torch.Tensor, limit: float) -> torch.Tensor:
    """Bring each element within `limit` of zero."""
    result: torch.Tensor = torch.ops.stable_clamp.clamp(values, limit)
    return result
