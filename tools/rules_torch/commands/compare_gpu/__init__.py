"""Judges a CUDA wheel on a GPU, beside the official one."""
