"""Batches, and the flags that key a compile."""

load("@bazel_skylib//lib:unittest.bzl", "asserts")
load("//bazel/private/cc:batches.bzl", "partition")  # buildifier: disable=bzl-visibility
load("//bazel/private/cc:context.bzl", "without_preprocessor_flags")  # buildifier: disable=bzl-visibility
load(":helpers.bzl", "function_test")

def _partition(env):
    paths = ["native/File%d.cpp" % number for number in range(300)]
    batches = partition(paths, 10)
    asserts.equals(env, sorted(paths), sorted([path for batch in batches.values() for path in batch]))
    asserts.true(env, max([len(batch) for batch in batches.values()]) <= 15, "no batch is too large")
    asserts.true(env, len(batches) <= 40, "batches are about as large as asked: %d" % len(batches))
    asserts.equals(env, batches, partition(reversed(paths), 10), "the order of srcs does not matter")
    for number in range(50):
        after = partition(paths + ["native/New%d.cpp" % number], 10)
        changed = [name for name, batch in batches.items() if after.get(name) != batch]
        asserts.true(env, len(changed) <= 1, "a new file changes %s" % changed)

def _compile_flags(env):
    flags = ["-DA=1", "-O2", "-I", "x", "-include", "y.h", "-isystemz", "-mavx2", "-D", "-B", "-fopenmp"]
    asserts.equals(env, ["-O2", "-mavx2", "-fopenmp"], without_preprocessor_flags(flags))

partition_test = function_test(_partition)
compile_flags_test = function_test(_compile_flags)
