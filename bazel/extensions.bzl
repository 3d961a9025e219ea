"""Bzlmod set-up."""

load("//bazel/private/repos:cuda_repository.bzl", "pinned_cuda_repository")
load("//bazel/private/repos:hub.bzl", "pins_hub")
load("//bazel/private/repos:locks.bzl", "read_locks")
load("//bazel/private/repos:pinned_repository.bzl", "pinned_repositories")

def _pins_impl(ctx):
    folders = [tag.folder for module in ctx.modules if module.is_root for tag in module.tags.locks]
    if len(folders) > 1:
        fail("pins.locks() is given %d times (%s). Keep all lock files in one folder." % (
            len(folders),
            ", ".join(folders),
        ))
    folder = folders[0] if folders else ""
    pinned_repositories(read_locks(ctx, ctx.path(Label("@@//:MODULE.bazel")).dirname, folder))  # buildifier: disable=canonical-repository
    pins_hub(name = "rules_torch_pins", locks = folder)
    pinned_cuda_repository(name = "pinned_cuda")
    return ctx.extension_metadata(reproducible = True)

pins = module_extension(
    doc = "Declares `@rules_torch_pins`, and a repository for each pinned tool and library.",
    implementation = _pins_impl,
    tag_classes = {
        "locks": tag_class(
            doc = "The root module's own lock files. Each replaces the lock of the same name, or adds a bundle.",
            attrs = {"folder": attr.string(doc = "Relative to the root module.", mandatory = True)},
        ),
    },
)
