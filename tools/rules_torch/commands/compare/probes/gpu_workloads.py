"""What is timed on a GPU. Each is so large that launching its kernels takes little of its time."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

MODELS = runpy.run_path(str(Path(__file__).with_name("models.py")))

nn = torch.nn
Workload = Callable[[], Any]


def _random(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape, dtype=dtype, device="cuda")


def matrix_product() -> Workload:
    a, b = _random(2, 8192, 8192, dtype=torch.float16)
    return lambda: a @ b


def convolution() -> Workload:
    x = _random(128, 256, 56, 56, dtype=torch.float16)
    weight = _random(256, 256, 3, 3, dtype=torch.float16)
    return lambda: nn.functional.conv2d(x, weight, padding=1)


def _attention(backend: Any, backward: bool) -> Workload:
    inputs = [_random(4, 16, 4096, 128, dtype=torch.float16).requires_grad_() for _ in "qkv"]

    def forward() -> Any:
        with sdpa_kernel(backend):
            return nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)

    if not backward:
        return forward
    output, gradient = forward(), torch.randn_like(inputs[0])
    return lambda: torch.autograd.grad(output, inputs, gradient, retain_graph=True)[0]


def flash_attention_forward() -> Workload:
    return _attention(SDPBackend.FLASH_ATTENTION, backward=False)


def flash_attention_backward() -> Workload:
    return _attention(SDPBackend.FLASH_ATTENTION, backward=True)


def efficient_attention_forward() -> Workload:
    return _attention(SDPBackend.EFFICIENT_ATTENTION, backward=False)


def efficient_attention_backward() -> Workload:
    return _attention(SDPBackend.EFFICIENT_ATTENTION, backward=True)


def elementwise() -> Workload:
    a, b = _random(2, 1 << 26)
    return lambda: (a * b + a).tanh().exp()


def reduction() -> Workload:
    x = _random(16384, 16384)
    return lambda: x.sum(0) + x.amax(1) + x.var(1)


def sort() -> Workload:
    x = _random(1 << 24)
    # The sum of all the values would not show their order.
    return lambda: x.sort().values[: 1 << 20]


def batched_solve() -> Workload:
    # PyTorch gives this shape to MAGMA. The diagonal keeps rounding errors small.
    a, b = _random(8192, 64, 64) + 64 * torch.eye(64, device="cuda"), _random(8192, 64, 16)
    return lambda: torch.linalg.solve(a, b)


def _mixed_step(network: tuple[Any, Any], inputs: Any, dtype: Any) -> Workload:
    modules, forward = network

    def mixed() -> Any:
        with torch.autocast("cuda", dtype):
            return forward(inputs).float()

    step: Workload = MODELS["training_step"](modules.cuda(), mixed)
    return step


def resnet50_step() -> Workload:
    return _mixed_step(MODELS["resnet50"](1000), _random(64, 3, 224, 224), torch.float16)


def transformer_step() -> Workload:
    tokens = torch.randint(4096, (16, 1024), device="cuda")
    return _mixed_step(MODELS["language_model"](4096, width=1024), tokens, torch.bfloat16)


WORKLOADS = [
    matrix_product,
    convolution,
    flash_attention_forward,
    flash_attention_backward,
    efficient_attention_forward,
    efficient_attention_backward,
    elementwise,
    reduction,
    sort,
    batched_solve,
    resnet50_step,
    transformer_step,
]
