"""Small files that read as a torch wheel."""

import hashlib
from urllib.parse import quote

from support.packages import zip_file

FILES = {
    "torch/version.py": "debug = False\ncuda: Optional[str] = '12.8'\n",
    "torch/lib/libc10.so": "_ZN3c106DeviceC1ERKNSt7__cxx1112basic_string",
    "torch/lib/libtorch_python.so": "\0sm_7\0merged_hsm_75 sm_90a sm_120 compute_120\0"
    "__pybind11_internals_v5_gcc_libstdcpp_cxxabi1016__\0",
    "torch/utils/cpp_extension.py": "COMMON_NVCC_FLAGS = [\n  '-DB',\n  '-DA'\n]\n"
    "cpp_flag = cpp_flag_prefix + 'c++20'\n",
}


def torch_wheel(folder, version, abi="cp312", machine="x86_64", files=FILES):
    requires = [
        "nvidia-cuda-runtime-cu12",
        "cuda-toolkit[cufft]",
        "nvidia-nccl-cu12; os_name=='nt'",
    ]
    metadata = f"Name: torch\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {line}\n" for line in requires)
    name = f"torch-{version}-{abi.rstrip('t')}-{abi}-manylinux_2_28_{machine}.whl"
    info = {"METADATA": metadata, "WHEEL": "Wheel-Version: 1.0\n"}
    own = {f"torch-{version}.dist-info/{key}": text for key, text in info.items()}
    return zip_file(folder / name, files | own)


def publish(index, *wheels):
    """Add wheels, each given by the arguments of `torch_wheel`, to an index in a folder."""
    for arguments in wheels:
        file = torch_wheel(index / "torch", *arguments)
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        with (index / "torch/index.html").open("a") as page:
            page.write(f'<a href="{quote(file.name)}#sha256={digest}">a</a>\n')
