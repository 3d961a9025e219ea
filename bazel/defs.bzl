"""The public rules of rules_torch."""

load("//bazel/base:providers.bzl", _ComponentInfo = "ComponentInfo", _CudaCodeInfo = "CudaCodeInfo", _VariantInfo = "VariantInfo")
load("//bazel/base:refuse.bzl", _refuse = "refuse")
load("//bazel/base/python:program.bzl", _python_program = "python_program", _python_program_test = "python_program_test", _python_sources = "python_sources")
load("//bazel/flags:values.bzl", _requires_cuda = "requires_cuda")
load("//bazel/private:component.bzl", _component = "component")
load("//bazel/private:configure_file.bzl", _configure_file = "configure_file")
load("//bazel/private:generate.bzl", _generate = "generate")
load("//bazel/private/cc:cpp_binary.bzl", _cpp_binary = "cpp_binary", _cpp_test = "cpp_test")
load("//bazel/private/cc:cpp_library.bzl", _cpp_library = "cpp_library")
load("//bazel/private/cc:cpp_shared_library.bzl", _cpp_shared_library = "cpp_shared_library")
load("//bazel/private/cc:prebuilt_library.bzl", _prebuilt_library = "prebuilt_library")
load("//bazel/private/cuda:cuda_binary.bzl", _cuda_binary = "cuda_binary", _cuda_test = "cuda_test")
load("//bazel/private/cuda:cuda_library.bzl", _cuda_library = "cuda_library")
load("//bazel/private/cuda:cuda_objects.bzl", _cuda_objects = "cuda_objects")
load("//bazel/private/extension:extension_module.bzl", _extension_module = "extension_module")
load("//bazel/private/extension:torch_extension.bzl", _torch_extension = "torch_extension")
load("//bazel/private/extension:wheel_test.bzl", _wheel_test = "wheel_test")
load("//bazel/private/package:archive.bzl", _archive = "archive")
load("//bazel/private/package:cmake_package.bzl", _cmake_package = "cmake_package")
load("//bazel/private/package:conda_package.bzl", _conda_package = "conda_package")
load("//bazel/private/package:package_files.bzl", _package_files = "package_files")
load("//bazel/private/package:package_template.bzl", _package_template = "package_template")
load("//bazel/private/package:package_tree.bzl", _package_tree = "package_tree")
load("//bazel/private/package:wheel.bzl", _wheel = "wheel")

# C and C++
cpp_binary = _cpp_binary
cpp_library = _cpp_library
cpp_shared_library = _cpp_shared_library
cpp_test = _cpp_test
prebuilt_library = _prebuilt_library

# CUDA
cuda_binary = _cuda_binary
cuda_library = _cuda_library
cuda_objects = _cuda_objects
cuda_test = _cuda_test
requires_cuda = _requires_cuda

# Extensions
extension_module = _extension_module
torch_extension = _torch_extension
wheel_test = _wheel_test

# Generators
configure_file = _configure_file
generate = _generate
python_program = _python_program
python_program_test = _python_program_test
python_sources = _python_sources

# Packages
archive = _archive
cmake_package = _cmake_package
conda_package = _conda_package
package_files = _package_files
package_template = _package_template
package_tree = _package_tree
wheel = _wheel

# Describing a build
component = _component
refuse = _refuse
ComponentInfo = _ComponentInfo
CudaCodeInfo = _CudaCodeInfo
VariantInfo = _VariantInfo
