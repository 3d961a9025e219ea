"""Checks the numbers of each library in the package. Exits with 1 if any is wrong."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import canary


@dataclass(frozen=True)
class Check:
    name: str
    version: str
    needs_gpu: bool
    compute: Callable[[], object]
    expected: object


def checks() -> list[Check]:
    """Return the checks. Their numbers are small integers, so floating point is exact."""
    cuda = canary.cuda_version()
    return [
        Check(
            name="OpenMP",
            version="libgomp",
            needs_gpu=False,
            compute=lambda: canary.parallel_sum(list(map(float, range(1001)))),
            expected=500500,
        ),
        Check(
            name="OpenBLAS" if canary.openblas_version() else "MKL",
            version=canary.openblas_version() or canary.mkl_version(),
            needs_gpu=False,
            compute=lambda: canary.sparse_product([0, 2, 2, 3], [0, 2, 1], [1, 2, 3], [4, 5, 6]),
            expected=[16, 0, 15],
        ),
        Check(
            name="Thrust",
            version=cuda,
            needs_gpu=True,
            compute=lambda: canary.gpu_sum_of_squares(list(map(float, range(301)))),
            expected=9045050,
        ),
        Check(
            name="cuBLAS",
            version=cuda,
            needs_gpu=True,
            compute=lambda: canary.gpu_matrix_product([1, 2, 3, 4], [5, 6, 7, 8]),
            expected=[19, 22, 43, 50],
        ),
        Check(
            name="cuDNN",
            version=canary.cudnn_version(),
            needs_gpu=True,
            compute=lambda: canary.gpu_convolution([1, 2, 3, 4, 5], [1, 10]),
            expected=[21, 32, 43, 54],
        ),
        Check(
            name="NCCL",
            version=canary.nccl_version(),
            needs_gpu=True,
            compute=lambda: canary.gpu_all_reduce([1, 2, 3]),
            expected=[value * canary.gpu_count() for value in (1, 2, 3)],
        ),
    ]


def outcome(check: Check) -> str:
    """Run a check if it can run here, and say how it went."""
    if not check.version:
        return "left out"
    if check.needs_gpu and not canary.gpu_count():
        return "skipped: no GPU"
    actual = check.compute()
    return "ok" if actual == check.expected else f"WRONG: {actual}, not {check.expected}"


def main() -> int:
    outcomes = [(check, outcome(check)) for check in checks()]
    for check, result in outcomes:
        print(f"{check.name:<9}{check.version or '-':<9} {result}")
    return int(any(result.startswith("WRONG") for _, result in outcomes))


if __name__ == "__main__":
    sys.exit(main())
