"""Programs that the actions of PyTorch's overlay run."""
