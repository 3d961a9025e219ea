"""How each object format is linked. The rules ask the toolchain, and never test for a platform."""

load(":runtime.bzl", "portable_runtime")

_ELF_FLAGS = [
    "-fuse-ld=lld",
    "-nodefaultlibs",
    "-Wl,--as-needed",
    "-Wl,--build-id=sha1",
    # DT_RPATH wins over LD_LIBRARY_PATH. DT_RUNPATH would let another CUDA library in.
    "-Wl,--disable-new-dtags",
    "-Wl,--hash-style=gnu",
    "-Wl,--allow-shlib-undefined",
    "-Wl,-z,noexecstack",
    "-Wl,-z,relro",
]

def _elf_linker(ctx, installation, sysroot, variant):
    linker = [file for file in ctx.files.linker if file.basename == "ld.lld"][0]
    libstdcxx, libstdcxx_rest, libgcc_s = portable_runtime(ctx, installation, variant.manylinux)
    return struct(
        files = [libstdcxx, libstdcxx_rest, libgcc_s, ctx.file._layout] + ctx.files.linker,
        flags = ["-B%s/lib/" % sysroot, "-B%s/" % linker.dirname, "-Wl,-T," + ctx.file._layout.path] + _ELF_FLAGS,
        # The stub comes first, so only what old systems lack is taken from the archive.
        libraries = ["-Wl,--as-needed", libstdcxx.path, libstdcxx_rest.path, "-lm", "-lgcc", libgcc_s.path, "-lpthread", "-ldl", "-lrt", "-lc"],
    )

def _pe_linker(_ctx, installation, _sysroot, _variant):
    return struct(
        files = [installation.programs["ld"]] + installation.host_libraries,
        # GNU ld searches an archive only once, unless it is in a group.
        flags = ["-shared-libgcc", "-Wl,--no-insert-timestamp", "-Wl,--start-group"],
        libraries = ["-Wl,--end-group", "-lstdc++", "-pthread"],
    )

# linker: gives the files, first flags and last libraries of every link.
# lazy_objects: whether the linker can treat loose objects as an archive.
# shared_flags, program_flags: `{}` is the output's file name.
# defined_flags: refuse undefined symbols in a shared library.
FORMATS = {
    "elf": struct(
        compile_flags = [],
        defined_flags = ["-Wl,-z,defs"],
        lazy_objects = True,
        linker = _elf_linker,
        program_flags = ["-pie", "-Wl,-rpath,$ORIGIN/{}.libs"],
        program_suffix = "",
        shared_flags = ["-shared", "-Wl,-soname,{}", "-Wl,-rpath,$ORIGIN"],
        shared_suffix = ".so",
    ),
    "pe": struct(
        compile_flags = ["-Wa,-mbig-obj"],
        defined_flags = [],
        lazy_objects = False,
        linker = _pe_linker,
        program_flags = [],
        program_suffix = ".exe",
        shared_flags = ["-shared"],
        shared_suffix = ".dll",
    ),
}
