"""Run PyTorch's own tests on two wheels."""
