"""Check an installed CUDA build of PyTorch on this machine's GPU, against results from the CPU.

Run this one file with the Python that has the wheel. It exits with 1 if a check fails.
"""

import argparse
import copy
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from typing import Any

try:
    import torch
except ImportError as error:
    sys.exit(f"error: {sys.executable} cannot import torch: {error}. Use the wheel's Python.")

F = torch.nn.functional
GPU = "cuda"

# The largest error, as a share of the largest value in the float64 result.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 5e-2}


class SkippedError(Exception):
    """The build or the GPU does not have what a check is about."""


def skip_unless(condition: object, reason: str) -> None:
    if not condition:
        raise SkippedError(reason)


def expect_close(actual: Any, expected: Any, tolerance: float) -> None:
    margin = tolerance * expected.abs().max().item()
    torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=margin, check_dtype=False)


def agree(function: Callable[..., Any], *shapes: tuple[int, ...], dtype: Any = None) -> None:
    """Compare a function of random tensors, and its gradients, with float64 on the CPU."""
    dtype = dtype or torch.float32
    inputs = [torch.randn(shape).to(dtype) for shape in shapes]
    results = []
    for device, precision in [(GPU, dtype), ("cpu", torch.float64)]:
        tensors = [x.to(device, precision, copy=True).requires_grad_() for x in inputs]
        output = function(*tensors)
        results.append([output.detach()])
        if output.requires_grad:
            weights = torch.arange(output.numel()).cos().reshape(output.shape).to(output)
            results[-1] += torch.autograd.grad(output, tensors, weights)
    for actual, expected in zip(*results, strict=True):
        expect_close(actual, expected, TOLERANCES[dtype])


def half_types() -> list[Any]:
    return [torch.float16, torch.bfloat16][: 1 + (torch.cuda.get_device_capability() >= (8, 0))]


def kernels() -> None:
    for dtype in [torch.float32, *half_types()]:
        agree(lambda a, b: (a * b + a.exp()).tanh(), (257, 129), (129,), dtype=dtype)
        agree(lambda x: x.softmax(1).sum(0), (257, 129), dtype=dtype)
    agree(lambda x: F.layer_norm(x, (129,)), (257, 129))
    agree(lambda x: x.cumsum(0), (100_000,))
    agree(lambda x: x.detach().sort().values, (100_000,))
    agree(lambda x: x[torch.arange(300, device=x.device) % 7], (7, 33))
    uniform = torch.rand(1_000_000, device=GPU)
    expect_close(torch.stack([uniform.mean(), uniform.var()]), torch.tensor([1 / 2, 1 / 12]), 1e-2)


def nvrtc() -> None:
    agree(torch.special.i1, (1000,))  # PyTorch compiles this kernel when it is first called.


def cublas() -> None:
    for dtype in [torch.float32, *half_types()]:
        agree(torch.bmm, (4, 64, 96), (4, 96, 80), dtype=dtype)
        agree(F.linear, (64, 96), (80, 96), (80,), dtype=dtype)


def cudnn() -> None:
    skip_unless(torch.backends.cudnn.is_available(), "built without cuDNN")

    def convolve(x: Any, weight: Any) -> Any:
        if x.is_cuda:  # By name: conv2d would fall back to PyTorch's own kernel.
            return torch.cudnn_convolution(x, weight, (1, 1), (1, 1), (1, 1), 1, False, True, False)
        return F.conv2d(x, weight, padding=1)

    for dtype in [torch.float32, *half_types()]:
        agree(convolve, (4, 16, 20, 20), (32, 16, 3, 3), dtype=dtype)
    agree(lambda x, w, b: F.batch_norm(x, None, None, w, b, True), (4, 16, 20, 20), (16,), (16,))
    lstm = torch.nn.LSTM(16, 32, 2)
    agree(lambda x: copy.deepcopy(lstm).to(x)(x)[0], (10, 4, 16))


def cufft() -> None:
    agree(lambda x: torch.view_as_real(torch.fft.rfft2(x)), (3, 60, 64))


def cusolver() -> None:
    agree(lambda a, b: torch.linalg.solve(a + 30 * torch.eye(64).to(a), b), (64, 64), (64, 8))
    agree(lambda a: torch.linalg.svdvals(a.detach()), (64, 48))


def magma() -> None:
    skip_unless(torch.cuda.has_magma, "built without MAGMA")
    usual = torch.backends.cuda.preferred_linalg_library()
    torch.backends.cuda.preferred_linalg_library("magma")
    try:
        agree(lambda a: torch.linalg.inv(a + 30 * torch.eye(64).to(a)), (8, 64, 64))
        agree(lambda a: torch.linalg.eigvals(a.detach()).abs().sort().values, (200, 200))
    finally:
        torch.backends.cuda.preferred_linalg_library(usual)


def cusparse() -> None:
    agree(lambda a, b: (a * (a > 1)).detach().to_sparse_csr() @ b.detach(), (200, 300), (300, 40))


def attention(backend: str, causal: bool) -> None:
    def attend(q: Any, k: Any, v: Any) -> Any:
        chosen = getattr(torch.nn.attention.SDPBackend, backend if q.is_cuda else "MATH")
        with torch.nn.attention.sdpa_kernel(chosen):
            return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    for dtype in half_types():
        agree(attend, *[(2, 4, 128, 64)] * 3, dtype=dtype)


def flash_attention() -> None:
    skip_unless(torch.cuda.get_device_capability() >= (8, 0), "needs compute capability 8.0")
    attention("FLASH_ATTENTION", causal=True)


def efficient_attention() -> None:
    attention("EFFICIENT_ATTENTION", causal=False)


def attention_head_sizes() -> None:
    """Whichever backend and kernel PyTorch chooses. One query on many keys splits the keys."""
    for size in [8, 32, 40, 64, 96, 128, 160, 192, 224, 256]:
        for queries, keys in [(100, 100), (1, 2000)]:
            shapes = [(1, 2, length, size) for length in (queries, keys, keys)]
            agree(F.scaled_dot_product_attention, *shapes, dtype=torch.float16)


def cuda_graph() -> None:
    x, weight = torch.randn(2, 64, 64, device=GPU)
    (x @ weight).relu()  # cuBLAS cannot start during a capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = (x @ weight).relu()
    x.normal_()
    graph.replay()
    expect_close(y, (x.cpu() @ weight.cpu()).relu(), TOLERANCES[torch.float32])


def torch_compile() -> None:
    skip_unless(importlib.util.find_spec("triton"), "needs triton")
    skip_unless(shutil.which("gcc"), "triton needs gcc")

    def function(x: Any, weight: Any) -> Any:
        return (x @ weight).sin().softmax(1)

    compiled = torch.compile(function, fullgraph=True)
    agree(lambda *inputs: (compiled if inputs[0].is_cuda else function)(*inputs), (64, 9), (9, 80))


_EXTENSION = """
#include <c10/cuda/CUDAStream.h>
__global__ void triple_kernel(float* x) { x[threadIdx.x] *= 3; }
void triple(at::Tensor x) {
  triple_kernel<<<1, x.numel(), 0, c10::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
}
"""


def extension() -> None:
    from torch.utils import cpp_extension

    skip_unless(cpp_extension.CUDA_HOME and shutil.which("c++"), "needs nvcc and c++")
    skip_unless(cpp_extension.is_ninja_available(), "needs ninja")
    with tempfile.TemporaryDirectory() as folder:
        module = cpp_extension.load_inline(
            "triple", "void triple(at::Tensor);", _EXTENSION, ["triple"], build_directory=folder
        )
    values = torch.arange(100.0, device=GPU)
    module.triple(values)
    expect_close(values, 3 * torch.arange(100.0), 0)


def torchvision() -> None:
    skip_unless(importlib.util.find_spec("torchvision"), "torchvision is not installed")
    ops = importlib.import_module("torchvision.ops")
    corners = 10 * torch.rand(50, 2)
    boxes = torch.cat([corners, corners + 2 + 8 * torch.rand(50, 2)], 1)
    for align in (ops.roi_align, ops.roi_pool, ops.ps_roi_align, ops.ps_roi_pool):
        agree(lambda x, align=align: align(x, [boxes.round().to(x)], 2), (1, 8, 24, 24))
    agree(lambda x, o, w: ops.deform_conv2d(x, o, w), (2, 4, 9, 9), (2, 18, 7, 7), (6, 4, 3, 3))
    scores = torch.rand(50)
    expect_close(ops.nms(boxes.to(GPU), scores.to(GPU), 0.3), ops.nms(boxes, scores, 0.3), 0)


def cupti() -> None:
    activity = torch.profiler.ProfilerActivity.CUDA
    skip_unless(activity in torch.profiler.supported_activities(), "built without CUPTI")
    with torch.profiler.profile(activities=[activity]) as profile:
        torch.ones(1000, device=GPU).exp().sum().item()
    if not any(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events()):
        raise AssertionError("the profiler recorded no kernel")


def nccl() -> None:
    dist = torch.distributed
    skip_unless(dist.is_available() and dist.is_nccl_available(), "built without NCCL")
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        dist.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
        try:
            # A plain sum over one rank does nothing. This one runs a kernel.
            values = torch.arange(1000.0, device=GPU)
            dist.all_reduce(values, dist._make_nccl_premul_sum(3.0))
            expect_close(values, 3 * torch.arange(1000.0), 0)
        finally:
            dist.destroy_process_group()


def nccl_between_gpus() -> None:
    skip_unless(hasattr(torch._C, "_nccl_all_reduce"), "built without NCCL")
    count = torch.cuda.device_count()
    skip_unless(count > 1, "needs two GPUs")
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    parts = [torch.full((1000,), index + 1.0, device=index) for index in range(count)]
    torch.cuda.nccl.all_reduce(parts)
    for part in parts:
        expect_close(part, torch.full((1000,), count * (count + 1) / 2), 0)


CHECKS = {
    check.__name__: check
    for check in [
        *(kernels, nvrtc, cublas, cudnn, cufft, cusolver, magma, cusparse),
        *(
            flash_attention,
            efficient_attention,
            attention_head_sizes,
            cupti,
            nccl,
            nccl_between_gpus,
        ),
        *(cuda_graph, torch_compile, extension, torchvision),
    ]
}


def passes(name: str) -> bool:
    """Run one check and print its outcome."""
    torch.manual_seed(0)
    try:
        CHECKS[name]()
        torch.cuda.synchronize()
    except SkippedError as reason:
        print(f"{name:<22}skipped: {reason}", flush=True)
    except Exception as error:
        print(f"{name:<22}FAILED: {type(error).__name__}: {error}", flush=True)
        return False
    else:
        print(f"{name:<22}passed", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(CHECKS)} (all)")
    names = parser.parse_args().checks or list(CHECKS)
    if unknown := [name for name in names if name not in CHECKS]:
        parser.error(f"there is no check {unknown[0]!r}. The checks are: {', '.join(CHECKS)}.")
    if not torch.version.cuda:
        sys.exit(f"error: torch {torch.__version__} was built without CUDA. Install a CUDA wheel.")
    if not torch.cuda.is_available():
        sys.exit("error: PyTorch finds no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES.")
    architectures = " ".join(torch.cuda.get_arch_list())
    print(f"torch {torch.__version__}, CUDA {torch.version.cuda}, built for {architectures}")
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}")
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    return int([passes(name) for name in names].count(False) > 0)


if __name__ == "__main__":
    sys.exit(main())
