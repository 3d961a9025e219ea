"""Loads each library of a CUDA wheel with every symbol bound. It is given a stub of the driver."""

import ctypes
import json
import os
import sys
from pathlib import Path

os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ.pop("TORCH_CUDA_ARCH_LIST", None)
sys.setdlopenflags(os.RTLD_NOW)

import torch  # noqa: E402
from torch.utils import cpp_extension  # noqa: E402

facts = {
    "cuda": torch.version.cuda,
    "cudnn": torch.backends.cudnn.version(),
    "magma": torch.cuda.has_magma,
    "nccl": torch.cuda.nccl.version(),
    "extension_flags": cpp_extension._get_cuda_arch_flags(),
}
ctypes.CDLL(sys.argv[1])
libraries = sorted(Path(torch.__file__).with_name("lib").glob("*.so*"))
for library in libraries:
    ctypes.CDLL(library, os.RTLD_NOW)
print(json.dumps(facts | {"loaded": [library.name for library in libraries]}))
