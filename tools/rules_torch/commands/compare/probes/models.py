"""The networks that the probes train."""

from typing import Any

import torch

nn = torch.nn


def resnet18(classes: int) -> tuple[Any, Any]:
    """Return the modules, and the function from images to scores."""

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
    head = nn.Linear(512, classes)

    def forward(images: Any) -> Any:
        x = stem(images)
        for body, shortcut in blocks:
            x = (body(x) + shortcut(x)).relu()
        return head(x.mean((2, 3)))

    return nn.ModuleList([stem, blocks, head]), forward


def language_model(words: int) -> tuple[Any, Any]:
    """Return a causal transformer's modules, and the function from tokens to scores."""
    embedding, head = nn.Embedding(words, 256), nn.Linear(256, words)
    layers = nn.ModuleList(
        nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0, batch_first=True, norm_first=True)
        for _ in range(4)
    )

    def forward(tokens: Any) -> Any:
        x = embedding(tokens)
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1], tokens.device)
        for layer in layers:
            x = layer(x, mask, is_causal=True)
        return head(x).transpose(1, 2)

    return nn.ModuleList([embedding, layers, head]), forward
