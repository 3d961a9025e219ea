"""The public rules of rules_torch."""

load("//bazel/private:component.bzl", _component = "component")
load("//bazel/private:configure_file.bzl", _configure_file = "configure_file")
load("//bazel/private:generate.bzl", _generate = "generate")
load("//bazel/private:providers.bzl", _ComponentInfo = "ComponentInfo", _CudaCodeInfo = "CudaCodeInfo", _VariantInfo = "VariantInfo")
load("//bazel/private:refuse.bzl", _refuse = "refuse")
load("//bazel/private/cc:cpp_binary.bzl", _cpp_binary = "cpp_binary", _cpp_test = "cpp_test")
load("//bazel/private/cc:cpp_library.bzl", _cpp_library = "cpp_library")
load("//bazel/private/cc:cpp_shared_library.bzl", _cpp_shared_library = "cpp_shared_library")
load("//bazel/private/cc:prebuilt_library.bzl", _prebuilt_library = "prebuilt_library")
load("//bazel/private/python:program.bzl", _python_program = "python_program", _python_program_test = "python_program_test", _python_sources = "python_sources")

# C and C++
cpp_binary = _cpp_binary
cpp_library = _cpp_library
cpp_shared_library = _cpp_shared_library
cpp_test = _cpp_test
prebuilt_library = _prebuilt_library

# Generators
configure_file = _configure_file
generate = _generate
python_program = _python_program
python_program_test = _python_program_test
python_sources = _python_sources

# Describing a build
component = _component
refuse = _refuse
ComponentInfo = _ComponentInfo
CudaCodeInfo = _CudaCodeInfo
VariantInfo = _VariantInfo
