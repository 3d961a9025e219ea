"""Train two networks on the GPU with mixed precision, and print each step's loss."""

import json
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

# A probe runs isolated, where it cannot import its neighbours.
MODELS = runpy.run_path(str(Path(__file__).with_name("models.py")))

STEPS = 60


def losses(
    network: tuple[Any, Any], batch: Callable[[], tuple[Any, Any]], dtype: Any, rate: float
) -> list[float]:
    modules, forward = network
    optimizer = torch.optim.AdamW(modules.cuda().parameters(), lr=rate)
    scaler = torch.amp.GradScaler(init_scale=1024, enabled=dtype == torch.float16)
    values = []
    for _ in range(STEPS):
        inputs, labels = batch()
        with torch.autocast("cuda", dtype):
            loss = torch.nn.functional.cross_entropy(forward(inputs).float(), labels)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        values.append(loss.item())
    return values


def resnet18() -> list[float]:
    """Learn which of ten patterns lies under the noise."""
    patterns = torch.randn(10, 3, 8, 8, device="cuda").repeat_interleave(12, 2)
    patterns = patterns.repeat_interleave(12, 3)

    def batch() -> tuple[Any, Any]:
        labels = torch.randint(10, (128,), device="cuda")
        return patterns[labels] + 2 * torch.randn(128, 3, 96, 96, device="cuda"), labels

    return losses(MODELS["resnet18"](10), batch, torch.float16, 1e-4)


def transformer() -> list[float]:
    """Learn to continue sequences whose step only the earlier tokens show."""

    def batch() -> tuple[Any, Any]:
        start, step = (torch.randint(1, high, (32, 1), device="cuda") for high in (64, 4))
        tokens = (start + step * torch.arange(129, device="cuda")) % 64
        return tokens[:, :-1], tokens[:, 1:]

    # With every other backend off, a call that flash attention cannot serve is an error.
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        return losses(MODELS["language_model"](64), batch, torch.bfloat16, 3e-4)


if __name__ == "__main__":
    results = {}
    for train in (resnet18, transformer):
        torch.manual_seed(0)
        results[train.__name__] = train()
    print(json.dumps(results))
