"""What is timed on the CPU."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

MODELS = runpy.run_path(str(Path(__file__).with_name("models.py")))

nn = torch.nn
Workload = Callable[[], Any]
training_step: Callable[[Any, Workload], Workload] = MODELS["training_step"]


def matrix_product() -> Workload:
    a, b = torch.randn(2, 1024, 1024)
    return lambda: a @ b


def convolution() -> Workload:
    x, weight = torch.randn(16, 64, 56, 56), torch.randn(64, 64, 3, 3)
    return lambda: nn.functional.conv2d(x, weight, padding=1)


def elementwise() -> Workload:
    a, b = torch.randn(2, 1 << 20)
    return lambda: (a * b + a).tanh().exp()


def reduction() -> Workload:
    x = torch.randn(2048, 2048)
    return lambda: x.sum(0) + x.amax(1) + x.var(1)


def sparse_product() -> Workload:
    sparse = (torch.randn(4096, 4096) * (torch.rand(4096, 4096) < 0.01)).to_sparse_csr()
    dense = torch.randn(4096, 256)
    return lambda: sparse @ dense


def resnet18_step() -> Workload:
    modules, forward = MODELS["resnet18"](1000)
    images = torch.randn(4, 3, 224, 224)
    return training_step(modules, lambda: forward(images))


def transformer_layer_step() -> Workload:
    layer = nn.TransformerEncoderLayer(512, 8, dropout=0.0, batch_first=True)
    tokens = torch.randn(8, 128, 512)
    return training_step(layer, lambda: layer(tokens))


WORKLOADS = [
    matrix_product,
    convolution,
    elementwise,
    reduction,
    sparse_product,
    resnet18_step,
    transformer_layer_step,
]
