"""A small native package that uses every part of the toolchain. `python -m canary` checks it."""

from canary import _dlls as _dlls  # Before the module that needs them.
from canary._native import (
    cuda_version,
    cudnn_version,
    gpu_all_reduce,
    gpu_convolution,
    gpu_count,
    gpu_matrix_product,
    gpu_sum_of_squares,
    mkl_version,
    nccl_version,
    openblas_version,
    parallel_sum,
    sparse_product,
)

__all__ = [
    "cuda_version",
    "cudnn_version",
    "gpu_all_reduce",
    "gpu_convolution",
    "gpu_count",
    "gpu_matrix_product",
    "gpu_sum_of_squares",
    "mkl_version",
    "nccl_version",
    "openblas_version",
    "parallel_sum",
    "sparse_product",
]
