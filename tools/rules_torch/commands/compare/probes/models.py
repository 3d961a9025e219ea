"""The networks that the probes train."""

from collections.abc import Callable
from typing import Any

import torch

nn = torch.nn


def _normalized(inputs: int, outputs: int, kernel: int, stride: int = 1) -> Any:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def _resnet(
    body: Callable[[int, int, int], Any], widths: list[int], classes: int
) -> tuple[Any, Any]:
    """`widths` are the blocks' outputs. Each new width after the first halves the image."""

    def block(inputs: int, outputs: int) -> Any:
        stride = 1 if outputs in (inputs, widths[0]) else 2
        layers = body(inputs, outputs, stride)
        shortcut = nn.Identity() if inputs == outputs else _normalized(inputs, outputs, 1, stride)
        return nn.ModuleList([layers, shortcut])

    stem = nn.Sequential(_normalized(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
    blocks = nn.ModuleList(map(block, [64, *widths], widths))
    head = nn.Linear(widths[-1], classes)

    def forward(images: Any) -> Any:
        x = stem(images)
        for layers, shortcut in blocks:
            x = (layers(x) + shortcut(x)).relu()
        return head(x.mean((2, 3)))

    return nn.ModuleList([stem, blocks, head]), forward


def resnet18(classes: int) -> tuple[Any, Any]:
    """Return the modules, and the function from images to scores."""

    def body(inputs: int, outputs: int, stride: int) -> Any:
        first = _normalized(inputs, outputs, 3, stride)
        return nn.Sequential(first, nn.ReLU(), _normalized(outputs, outputs, 3))

    return _resnet(body, [64, 64, 128, 128, 256, 256, 512, 512], classes)


def resnet50(classes: int) -> tuple[Any, Any]:
    """Return the modules, and the function from images to scores."""

    def body(inputs: int, outputs: int, stride: int) -> Any:
        narrow = outputs // 4
        first, middle = _normalized(inputs, narrow, 1), _normalized(narrow, narrow, 3, stride)
        last = _normalized(narrow, outputs, 1)
        # At full weight, sixteen untrained blocks would magnify rounding errors.
        nn.init.constant_(last[1].weight, 0.1)
        return nn.Sequential(first, nn.ReLU(), middle, nn.ReLU(), last)

    return _resnet(body, [256] * 3 + [512] * 4 + [1024] * 6 + [2048] * 3, classes)


def language_model(words: int, width: int = 256) -> tuple[Any, Any]:
    """Return a causal transformer's modules, and the function from tokens to scores."""
    embedding, head = nn.Embedding(words, width), nn.Linear(width, words)
    layers = nn.ModuleList(
        nn.TransformerEncoderLayer(
            width, width // 64, 4 * width, dropout=0.0, batch_first=True, norm_first=True
        )
        for _ in range(4)
    )

    def forward(tokens: Any) -> Any:
        x = embedding(tokens)
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1], tokens.device)
        for layer in layers:
            x = layer(x, mask, is_causal=True)
        return head(x).transpose(1, 2)

    return nn.ModuleList([embedding, layers, head]), forward


def training_step(model: Any, forward: Callable[[], Any]) -> Callable[[], Any]:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

    def step() -> Any:
        optimizer.zero_grad()
        output = forward()
        output.square().mean().backward()
        optimizer.step()
        return output.detach()

    return step
