"""Print the seconds that `import torch` takes and each workload's result, then take turns.

A turn reads a workload's name, runs it for a moment, and prints its best time.
"""

import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from typing import Any

started = time.perf_counter()
import torch  # noqa: E402

IMPORT_SECONDS = time.perf_counter() - started

nn = torch.nn
Workload = Callable[[], Any]

_SECONDS_PER_TURN = 0.1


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


def training_step(model: Any, forward: Workload) -> Workload:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

    def step() -> Any:
        optimizer.zero_grad()
        output = forward()
        output.square().mean().backward()
        optimizer.step()
        return output.detach()

    return step


def resnet18_step() -> Workload:
    # A probe runs isolated, where it cannot import its neighbours.
    models = runpy.run_path(os.path.join(os.path.dirname(__file__), "models.py"))
    modules, forward = models["resnet18"](1000)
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


def best_time(workload: Workload) -> float:
    times: list[float] = []
    while sum(times) < _SECONDS_PER_TURN:
        start = time.perf_counter()
        workload()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    # MKL and oneDNN may print, so the answers get the real standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    workloads, results = {}, {}
    for prepare in WORKLOADS:
        name = prepare.__name__.replace("_", " ")
        torch.manual_seed(0)
        workloads[name] = prepare()
        results[name] = workloads[name]().double().abs().sum().item()
    print(json.dumps({"import": IMPORT_SECONDS, "results": results}), file=answers)
    for line in sys.stdin:
        print(best_time(workloads[line.strip()]), file=answers)


if __name__ == "__main__":
    main()
