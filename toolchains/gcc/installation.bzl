"""The files of one pinned GCC."""

GccInstallationInfo = provider(
    doc = "The files of one pinned GCC.",
    fields = {
        "compilers": "cc1 and cc1plus.",
        "headers": "GCC's and libstdc++'s headers.",
        "host_libraries": "The libraries that its programs load.",
        "link_files": "Start files, libgcc and collect2.",
        "programs": "The driver and binutils, by plain name.",
        "runtime": "libstdc++ and libgcc_s, by file name.",
        "triple": "The target.",
        "version": "GCC's version.",
    },
)

def _gcc_installation_impl(ctx):
    return [GccInstallationInfo(
        compilers = ctx.files.compilers,
        headers = depset(ctx.files.headers),
        host_libraries = ctx.files.host_libraries,
        link_files = ctx.files.link_files,
        programs = {file.basename.removeprefix(ctx.attr.triple + "-"): file for file in ctx.files.programs},
        runtime = {file.basename: file for file in ctx.files.runtime},
        triple = ctx.attr.triple,
        version = ctx.attr.version,
    )]

gcc_installation = rule(
    implementation = _gcc_installation_impl,
    attrs = {"triple": attr.string(), "version": attr.string()} | {
        name: attr.label_list(allow_files = True)
        for name in ["compilers", "headers", "host_libraries", "link_files", "programs", "runtime"]
    },
)
