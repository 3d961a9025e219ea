"""Tests that compile nothing."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")

def function_test(check):
    """Returns a test rule that calls `check(env)`, for Starlark functions."""

    def impl(ctx):
        env = analysistest.begin(ctx)
        check(env)
        return analysistest.end(env)

    return analysistest.make(impl)

def _refusal_impl(ctx):
    env = analysistest.begin(ctx)
    for words in ctx.attr.says:
        asserts.expect_failure(env, words)
    return analysistest.end(env)

def with_flags(**flags):
    """Returns `config_settings` for our flags."""
    return {str(Label("//bazel/flags:" + name)): value for name, value in flags.items()}

def refusal_test(**flags):
    """Returns a test rule that expects its target to fail under these flags, with the words of `says`."""
    return analysistest.make(
        _refusal_impl,
        expect_failure = True,
        attrs = {"says": attr.string_list(allow_empty = False)},
        config_settings = with_flags(**flags),
    )
