"""Writes a workload as a CMake project."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from dev.bench.workload import Target, Workload
from rules_torch.pins import lock

# Turns a path from Bazel's execution root into the peer's. None stands for a missing folder.
Locate = Callable[[str], str | None]


def _call(command: str, *arguments: str | None) -> str:
    words = [word for word in arguments if word is not None]
    escaped = [word.replace("\\", "\\\\").replace('"', '\\"') for word in words]
    quoted = " ".join(f'"{word}"' for word in escaped)
    return f"{command}({quoted})"


def _generator(arguments: list[str], locate: Locate) -> Iterator[str]:
    name, source, out, *outputs = arguments
    folder = locate(out.removeprefix("--out="))
    options = [f"--source={locate(source.removeprefix('--source='))}", f"--out={folder}"]
    files = [f"{folder}/{output}" for output in outputs]
    command = [
        "${GENERATOR_PYTHON}",
        "-m",
        "rules_torch.actions.pytorch.codegen",
        name,
        *options,
        *outputs,
    ]
    yield _call("add_custom_command", "OUTPUT", *files, "COMMAND", *command, "VERBATIM")
    yield _call("add_custom_target", f"generate_{name}", "DEPENDS", *files)


def _macros(name: str, defines: list[str]) -> Iterator[str]:
    """CMake drops a macro that has parameters, so a header holds those."""
    functions = [each for each in defines if "(" in each.partition("=")[0]]
    plain = [each for each in defines if each not in functions]
    yield _call("target_compile_definitions", name, "PRIVATE", *plain)
    if functions:
        header = f"${{CMAKE_CURRENT_BINARY_DIR}}/{name}.h"
        text = "".join(f"#define {each.replace('=', ' ', 1)}\n" for each in functions)
        yield _call("file", "GENERATE", "OUTPUT", header, "CONTENT", text)
        yield _call("target_compile_options", name, "PRIVATE", f"SHELL:-include {header}")


def _objects(target: Target, generators: list[str], locate: Locate) -> Iterator[str]:
    name, flags = target.name, target.flags
    if target.nvcc_flags:
        host = [f"-Xcompiler={flag}" for flag in flags if not flag.startswith("-std=")]
        flags = [*target.nvcc_flags, *host]
    yield _call("add_library", name, "OBJECT", *(locate(s) for g in target.groups for s in g))
    yield _call("target_compile_options", name, "PRIVATE", *flags)
    yield from _macros(name, target.defines)
    yield _call("target_include_directories", name, "PRIVATE", *map(locate, target.includes))
    if generators:
        yield _call("add_dependencies", name, *generators)
    yield _call("set_target_properties", name, "PROPERTIES", "CUDA_ARCHITECTURES", "OFF")


def top(has_cuda: bool) -> str:
    """The top CMakeLists.txt."""
    lines = [
        f"cmake_minimum_required(VERSION {lock.named('cmake').version})",
        "project(sample C CXX)",
    ]
    lines += ["enable_language(CUDA)"] if has_cuda else []
    return "\n".join([*lines, "add_subdirectory(sample)", ""])


def targets(workload: Workload, locate: Locate) -> str:
    """sample/CMakeLists.txt."""
    lines = [line for each in workload.generators for line in _generator(each, locate)]
    generators = [f"generate_{each[0]}" for each in workload.generators]
    for target in workload.targets:
        # ATen includes nothing that the autograd generator writes, so it need not wait for it.
        needed = [
            g
            for g in generators
            if any(g.replace("generate_", "/codegen/") in i for i in target.includes)
        ]
        lines += _objects(target, needed, locate)
    return "\n".join([*lines, ""])
