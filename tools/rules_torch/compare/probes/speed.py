"""Print the seconds that `import torch` takes and each workload's result, then take turns.

A turn reads a workload's name, runs it for a moment, and prints its best time.
"""

import json
import os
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
    def normalized(inputs: int, outputs: int, kernel: int, stride: int) -> Any:
        layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        return nn.Sequential(layer, nn.BatchNorm2d(outputs))

    def block(inputs: int, outputs: int) -> Any:
        stride = outputs // inputs
        body = [
            normalized(inputs, outputs, 3, stride),
            nn.ReLU(),
            normalized(outputs, outputs, 3, 1),
        ]
        shortcut = nn.Identity() if stride == 1 else normalized(inputs, outputs, 1, stride)
        return nn.ModuleList([nn.Sequential(*body), shortcut])

    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = nn.Sequential(normalized(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
    blocks = nn.ModuleList(map(block, widths, widths[1:]))
    head = nn.Linear(512, 1000)
    images = torch.randn(4, 3, 224, 224)

    def forward() -> Any:
        x = stem(images)
        for body, shortcut in blocks:
            x = (body(x) + shortcut(x)).relu()
        return head(x.mean((2, 3)))

    return training_step(nn.ModuleList([stem, blocks, head]), forward)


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
