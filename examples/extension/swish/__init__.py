"""swish(x) = x * sigmoid(x), as a PyTorch operator with CPU and CUDA kernels and autograd."""

from typing import Any

import torch

from swish._C import describe

__all__ = ["describe", "swish"]


def swish(values: torch.Tensor) -> torch.Tensor:
    """Apply swish to each element."""
    result: torch.Tensor = torch.ops.swish.forward(values)
    return result


def _save(ctx: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _backward(ctx: Any, gradient: torch.Tensor) -> Any:
    return torch.ops.swish.backward(gradient, *ctx.saved_tensors)


torch.library.register_autograd("swish::forward", _backward, setup_context=_save)
