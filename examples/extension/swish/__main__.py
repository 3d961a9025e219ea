"""Checks the operator against torch's own, forward and backward, on each device that is there."""

import torch

import swish


def check(device: str, dtype: torch.dtype) -> None:
    torch.manual_seed(0)
    ours = torch.randn(37, 1001, device=device, dtype=dtype).t().requires_grad_()
    theirs = ours.detach().clone().requires_grad_()
    weights = torch.randn_like(theirs)
    actual, expected = swish.swish(ours), torch.nn.functional.silu(theirs)
    torch.testing.assert_close(actual, expected)
    (actual * weights).sum().backward()
    (expected * weights).sum().backward()
    torch.testing.assert_close(ours.grad, theirs.grad)
    print(f"{swish.describe(ours)}: forward and backward match torch {torch.__version__}")


if __name__ == "__main__":
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        for dtype in (torch.float32, torch.float64):
            check(device, dtype)
