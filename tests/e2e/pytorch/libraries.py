"""Calls into each library of the wheel, and prints how far each result is from NumPy's."""

import io
import json

import numpy as np
import torch

array = np.random.default_rng(0).standard_normal((48, 48))
tensor = torch.from_numpy(array)


def saved_and_loaded(save, load, value):
    file = io.BytesIO()
    save(value, file)
    file.seek(0)
    return load(file)


def profiled():
    with torch.profiler.profile() as profile:
        tensor @ tensor
    return [event.name for event in profile.events()].count("aten::mm")


def exported():
    file = io.BytesIO()
    torch.onnx.export(torch.nn.Softsign(), (tensor,), file)
    return file.getvalue().count(b"\x22\x03Abs")


traced = torch.jit.trace(torch.nn.Tanh(), tensor)
results = {
    "autograd": (torch.func.grad(lambda x: x.sin().sum())(tensor), np.cos(array)),
    "blas": (tensor @ tensor, array @ array),
    "fft": (torch.fft.fft2(tensor), np.fft.fft2(array)),
    "kineto": (profiled(), 1),
    "lapack": (torch.linalg.svdvals(tensor), np.linalg.svd(array, compute_uv=False)),
    "onnx": (exported(), 1),
    "openmp": (tensor.repeat(40, 40).mean(), array.mean()),
    "serialization": (saved_and_loaded(torch.save, torch.load, tensor), array),
    "sparse": (tensor.relu().to_sparse_csr() @ tensor, array.clip(0) @ array),
    "torchscript": (
        saved_and_loaded(torch.jit.save, torch.jit.load, traced)(tensor),
        np.tanh(array),
    ),
    "vector math": (tensor.sigmoid(), 1 / (1 + np.exp(-array))),
}
errors = {name: np.abs(np.asarray(ours) - right).max() for name, (ours, right) in results.items()}
print(json.dumps({name: float(error) for name, error in errors.items()}))
