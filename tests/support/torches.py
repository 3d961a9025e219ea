"""Small files that read as a torch wheel."""

from support.packages import zip_file

FILES = {
    "torch/version.py": "debug = False\ncuda: Optional[str] = '12.8'\n",
    "torch/lib/libc10.so": "_ZN3c106DeviceC1ERKNSt7__cxx1112basic_string",
    "torch/lib/libtorch_python.so": "\0sm_7\0merged_hsm_75 sm_90a sm_120 compute_120\0"
    "__pybind11_internals_v5_gcc_libstdcpp_cxxabi1016__\0",
    "torch/utils/cpp_extension.py": "COMMON_NVCC_FLAGS = [\n  '-DB',\n  '-DA'\n]\n"
    "cpp_flag = cpp_flag_prefix + 'c++20'\n",
}


def torch_wheel(folder, version, abi="cp312"):
    requires = [
        "nvidia-cuda-runtime-cu12",
        "cuda-toolkit[cufft]",
        "nvidia-nccl-cu12; os_name=='nt'",
    ]
    metadata = f"Name: torch\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {line}\n" for line in requires)
    name = f"torch-{version}-{abi.rstrip('t')}-{abi}-manylinux_2_28_x86_64.whl"
    return zip_file(folder / name, FILES | {f"torch-{version}.dist-info/METADATA": metadata})
