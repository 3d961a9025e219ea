"""Scripts that run in a wheel's environment. They import only torch, and print JSON."""
