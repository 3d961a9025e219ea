"""The pinned GCC, with the flags and input files of each kind of action."""

load("//bazel/base:providers.bzl", "VariantInfo")
load(":formats.bzl", "FORMATS")
load(":installation.bzl", "GccInstallationInfo")

GCC_TOOLCHAIN = Label(":toolchain_type")

GccInfo = provider(
    doc = "A GCC toolchain.",
    fields = {
        "ar": "The archiver.",
        "binutils_files": "A depset of all that binutils need.",
        "c_flags": "More flags for C.",
        "compile_files": "A depset of all that compiling a preprocessed file needs.",
        "compile_flags": "Flags for preprocessing and for compiling.",
        "cxx_flags": "More flags for C++.",
        "debug_flags": "Flags that turn a release compile into a debug one.",
        "driver": "The gcc program.",
        "driver_flags": "The flags by which the driver finds its programs.",
        "env": "The environment of every action.",
        "format": "A row of FORMATS.",
        "installation": "A GccInstallationInfo.",
        "join_files": "What `gcc -r` needs besides `compile_files`.",
        "join_flags": "More flags for `gcc -r`.",
        "link_files": "A depset of all that linking needs.",
        "link_flags": "Flags that start a link.",
        "link_libraries": "Flags that end a link.",
        "objcopy": "The objcopy program.",
        "preprocess_files": "A depset of all that preprocessing needs.",
        "preprocess_flags": "More flags for preprocessing.",
        "quick": "Whether code is generated cheaply, by `--config=quick`.",
        "readelf": "The readelf program.",
        "strip": "The strip program.",
        "sysroot": "The sysroot's folder.",
    },
)

def gcc_of(ctx):
    """Returns the GccInfo of a rule that asks for GCC_TOOLCHAIN."""
    return ctx.toolchains[GCC_TOOLCHAIN].gcc

_DEBUG_FLAGS = ["-O0", "-g", "-gno-record-gcc-switches"]

_QUICK_FLAGS = ["-O0", "-DNDEBUG"]

_RELEASE_FLAGS = ["-O2", "-DNDEBUG"]

_NO_CLOCK = ["-Wno-builtin-macro-redefined"] + [
    "-D%s=\"redacted\"" % macro
    for macro in ("__DATE__", "__TIME__", "__TIMESTAMP__")
]

_LINK_FLAGS = [
    "-fno-use-linker-plugin",
    # A static library's symbols must not clash with another copy in the process.
    "-Wl,--exclude-libs,ALL",
    "-Wl,--gc-sections",
]

def _gcc_toolchain_impl(ctx):
    variant = ctx.attr._variant[VariantInfo]
    installation = ctx.attr.installation[GccInstallationInfo]
    programs = installation.programs
    driver = programs["gcc"]
    sysroot = ctx.files.sysroot_headers[0].path.partition("/usr/include/")[0]
    format = FORMATS[ctx.attr.format]
    linker = format.linker(ctx, installation, sysroot, variant)
    common = ["-no-canonical-prefixes", "-B" + driver.path.removesuffix("gcc")]
    specs = ["-B%s/" % ctx.file._openmp_spec.dirname]

    gcc = GccInfo(
        ar = programs["ar"],
        binutils_files = depset([programs[name] for name in ("ar", "nm", "objcopy", "readelf", "strip")] + installation.host_libraries),
        c_flags = ["-std=gnu11"],
        compile_files = depset([driver, programs["as"]] + installation.compilers + installation.host_libraries),
        compile_flags = common + [
            "-fPIC",
            "-fdata-sections",
            "-ffunction-sections",
            "-pipe",
            "-pthread",
            "-fdebug-prefix-map=/proc/self/cwd=.",
        ] + format.compile_flags + (_DEBUG_FLAGS if variant.debug else _QUICK_FLAGS if variant.quick else _RELEASE_FLAGS),
        cxx_flags = ["-std=gnu++" + variant.cxx_standard, "-D_GLIBCXX_USE_CXX11_ABI=%d" % int(variant.cxx11_abi)],
        debug_flags = _DEBUG_FLAGS,
        driver = driver,
        driver_flags = common,
        # GCC believes PWD, so the sandbox's path stays out of debug information.
        env = {"PATH": driver.dirname, "PWD": "/proc/self/cwd"},
        format = format,
        installation = installation,
        join_files = [programs["ld"], ctx.file._openmp_spec],
        join_flags = specs,
        link_files = depset([driver, ctx.file._openmp_spec] + installation.link_files + linker.files + ctx.files.sysroot_libraries),
        link_flags = common + specs + ["--sysroot=" + sysroot] + _LINK_FLAGS + linker.flags,
        link_libraries = linker.libraries,
        objcopy = programs["objcopy"],
        preprocess_files = depset(
            [driver] + installation.compilers + installation.host_libraries + ctx.files.sysroot_headers,
            transitive = [installation.headers],
        ),
        preprocess_flags = ["--sysroot=" + sysroot, "-fno-canonical-system-headers", "-fno-working-directory"] + _NO_CLOCK,
        quick = variant.quick,
        readelf = programs["readelf"],
        strip = programs["strip"],
        sysroot = sysroot,
    )
    return [
        DefaultInfo(files = depset(transitive = [gcc.binutils_files, gcc.compile_files, gcc.link_files, gcc.preprocess_files])),
        OutputGroupInfo(
            archive = gcc.binutils_files,
            compile = depset(transitive = [gcc.compile_files, gcc.preprocess_files]),
            link = gcc.link_files,
        ),
        gcc,
        platform_common.ToolchainInfo(gcc = gcc),
    ]

gcc_toolchain = rule(
    doc = "Joins a GCC, a sysroot and a linker.",
    implementation = _gcc_toolchain_impl,
    attrs = {
        "format": attr.string(values = FORMATS.keys(), mandatory = True),
        "installation": attr.label(providers = [GccInstallationInfo], mandatory = True),
        "linker": attr.label(doc = "lld, for ELF."),
        "sysroot_headers": attr.label(mandatory = True),
        "sysroot_libraries": attr.label(mandatory = True),
        "_layout": attr.label(default = ":layout.ld", allow_single_file = True),
        "_openmp_spec": attr.label(default = ":specs/libgomp.spec", allow_single_file = True),
        "_runtime_addition": attr.label(default = ":runtime_additions.c", allow_single_file = True),
        "_runtime_writer": attr.label(default = "//tools/rules_torch/actions:portable_runtime", cfg = "exec"),
        "_variant": attr.label(default = "//bazel/flags:variant"),
    },
)
