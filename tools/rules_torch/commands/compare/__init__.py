"""Compare a PyTorch wheel with a reference wheel, usually the official one."""
