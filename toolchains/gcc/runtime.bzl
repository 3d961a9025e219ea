"""The C++ runtime to link against, cut down to what a manylinux policy allows."""

load("//bazel/base/python:program.bzl", "run_python")

def portable_runtime(ctx, installation, manylinux):
    """Declares stubs of libstdc++ and libgcc_s, and an archive of what the stubs lack.

    Args:
        ctx: The context of `gcc_toolchain`.
        installation: A GccInstallationInfo.
        manylinux: The policy, such as `2_28`.

    Returns:
        The three files, in link order.
    """
    names = ["libstdc++.so.6", "libstdc++.a", "libgcc_s.so.1"]
    outputs = [ctx.actions.declare_file("%s/manylinux_%s/%s" % (ctx.label.name, manylinux, name)) for name in names]
    programs = [installation.programs[name] for name in ("ar", "as", "gcc", "ld", "readelf")]
    run_python(
        ctx,
        ctx.attr._runtime_writer,
        [
            "--policy=" + manylinux,
            "--tool-prefix=" + installation.programs["as"].path.removesuffix("as"),
            "--addition=" + ctx.file._runtime_addition.path,
            installation.runtime[names[0]].dirname,
            outputs[0].dirname,
        ],
        depset(
            [installation.runtime[name] for name in names] + [ctx.file._runtime_addition] + programs +
            installation.compilers + installation.host_libraries,
            transitive = [installation.headers],
        ),
        outputs,
        "PortableRuntime",
    )
    return outputs
