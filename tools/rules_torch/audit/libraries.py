"""What the audit knows about common libraries, for packages that make no claims of their own."""

from __future__ import annotations

import re

# A library's stem, and the requirements that bring it, where the two are spelled differently.
_PROVIDERS = {
    "cublaslt": "(lib|nvidia-)cublas",
    "cudart": "cuda-cudart|nvidia-cuda-runtime",
    "cudnn_.*": "(lib|nvidia-)?cudnn",
    "cufftw": "(lib|nvidia-)cufft",
    "cupti": "(nvidia-)?cuda-cupti",
    "nvrtc(-builtins)?": "(nvidia-)?cuda-nvrtc",
    "nvtoolsext": "(cuda|nvidia)-nvtx",
    "mkl_.*": "mkl",
    "iomp5(md)?": "intel-openmp|llvm-openmp",
    "gomp": "libgomp|-openmp-mutex|libgcc(-ng)?",
    "python": "python",
    "c10(_cuda)?|torch(_.*)?|shm": "torch|pytorch|libtorch",
    # torch loads these itself.
    "cu(blas(lt)?|dart|dnn|fft|pti|rand|sparse(lt)?)|nccl|nvjitlink|nvrtc": "torch|pytorch",
}

# A library's stem, and symbols that only it should export.
STATIC_SYMBOLS = {
    "cublas(lt)?": r"cublas(Lt)?(Create|Destroy)(_v2)?$",
    "cudart": r"cuda(Malloc|Free|LaunchKernel)$|__cudaRegisterFatBinary$",
    "cudnn(_.*)?": r"cudnn(Create|Destroy|GetVersion)$",
    "nccl": r"nccl(AllReduce|CommInitRank|GetVersion)$",
    "mkl_.*": r"mkl_(blas|dft|lapack|serv|sparse|vml)_",
    "gomp|i?omp5?(md)?": r"GOMP_(parallel|barrier)",
    r"stdc\+\+|c\+\+(abi)?": r"__cxa_throw$|__gxx_personality_v0$|_ZNSt8ios_base4InitC1Ev$",
}


def stem(library: str) -> str:
    """The name in a library's file name: `cudart` in `libcudart-1a2b3c4d.so.12`."""
    name = library.lower().rsplit("/", 1)[-1].split(".")[0].removeprefix("lib")
    name = re.sub(r"-[0-9a-f]{8}$|(32|64)_[\d_]+$|-\d+$", "", name)
    return "python" if re.fullmatch(r"python\d+", name) else name


def brings(requirement: str, library: str) -> bool:
    """Whether a requirement, by its normalised name, is known to hold a library."""
    name = stem(library)
    patterns = [f"(lib|nvidia-)?{re.escape(name.replace('_', '-'))}"]
    patterns += [providers for key, providers in _PROVIDERS.items() if re.fullmatch(key, name)]
    return any(re.fullmatch(rf"({pattern})(-cu\d+)?", requirement) for pattern in patterns)
