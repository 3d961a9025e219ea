"""Static cuDNN, which no registry has. The user supplies the vendor's archive."""

load(":locks.bzl", "pin_of", "rules_torch_root")

visibility(["//bazel/...", "//tests/..."])

STATIC_CUDNN = "cudnn-static"

_ARCHIVE = "RULES_TORCH_CUDNN_ARCHIVE"
_SHA256 = "RULES_TORCH_CUDNN_SHA256"

_HOW = """Download NVIDIA's cudnn-linux-x86_64-VERSION_cudaNN-archive.tar.xz, and add
    --repo_env=%s=/absolute/path/or/URL
    --repo_env=%s=its SHA-256
or use --cudnn=shared or --cudnn=bundled.""" % (_ARCHIVE, _SHA256)

def _version(header):
    words = [line.split(" ") for line in header.replace("\t", " ").splitlines() if line.startswith("#define CUDNN_")]
    numbers = {each[1]: each[-1] for each in words}
    return ".".join([numbers.get("CUDNN_" + part, "0") for part in ("MAJOR", "MINOR", "PATCHLEVEL")])

def _static_cudnn_impl(ctx):
    archive = ctx.getenv(_ARCHIVE, "").strip()
    sha256 = ctx.getenv(_SHA256, "").strip().lower()
    if not archive or not sha256:
        fail("--cudnn=static needs the vendor's archive, since no registry has one, and %s is not set.\n%s" % (_SHA256 if archive else _ARCHIVE, _HOW))
    if "://" not in archive:
        if not archive.startswith("/") or not ctx.path(archive).exists:
            fail("%s=%s is neither a URL nor the absolute path of a file.\n%s" % (_ARCHIVE, archive, _HOW))
        archive = "file://" + archive
    ctx.download_and_extract(archive, output = "archive", sha256 = sha256)

    roots = [folder for folder in ctx.path("archive").readdir() if folder.get_child("include", "cudnn_version.h").exists]
    if not roots or not [file for file in roots[0].get_child("lib").readdir() if "_static" in file.basename]:
        fail("%s holds no FOLDER/include/cudnn_version.h with FOLDER/lib/libcudnn*_static.a beside it.\n%s" % (archive, _HOW))
    for entry in roots[0].readdir():
        ctx.symlink(entry, entry.basename)
    lock = {
        "kind": "source",
        "license": "LicenseRef-NVIDIA-Proprietary-Software",
        "sha256": sha256,
        "version": _version(ctx.read("include/cudnn_version.h")),
    }
    ctx.file("pin.bzl", "PIN = struct(**%r)\n" % pin_of(STATIC_CUDNN, lock), executable = False)
    ctx.symlink(rules_torch_root(ctx).get_child("third_party", "cudnn", "static.BUILD"), "BUILD.bazel")

static_cudnn = repository_rule(implementation = _static_cudnn_impl)
