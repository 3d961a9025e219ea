"""Architecture lists, as people type them and as targets narrow them."""

load("@bazel_skylib//lib:unittest.bzl", "asserts")
load("//bazel/flags:archs.bzl", "parse_archs", "torch_list")
load("//bazel/flags:values.bzl", "CUDA")
load("//bazel/private/cuda:target_archs.bzl", "arch_list_macro", "target_codes")  # buildifier: disable=bzl-visibility
load(":arch_lists.bzl", "ERRORS", "READINGS")
load(":helpers.bzl", "function_test")

def _typed(env):
    for text, expected in READINGS.items():
        parsed = parse_archs(text, "cu121", CUDA)
        asserts.equals(env, expected, parsed.error or " ".join(parsed.codes), text)
    for text, expected in ERRORS.items():
        error = parse_archs(text, "cu121", CUDA).error or ""
        asserts.equals(env, [], [words for words in expected if words not in error], text + ": " + error)
    asserts.true(env, "Keep one" in parse_archs("10.0;10.0f", "cu130", CUDA).error)
    asserts.equals(env, ["sm_100", "sm_120", "compute_120"], parse_archs("100;Blackwell", "cu130", CUDA).codes)
    newest = parse_archs("12;10.0f;103;12.0+PTX;9", "cu130", CUDA).codes
    asserts.equals(env, ["sm_90", "sm_100f", "sm_103", "sm_120", "compute_120"], newest)
    asserts.equals(env, ["9.0", "10.0f", "10.3", "12.0+PTX"], torch_list(newest))

def _narrowed(env):
    codes = ["sm_75", "sm_80", "sm_90", "compute_90"]
    supported = CUDA["cu121"]["archs"]
    for limits, extras, expected in [
        ([], {}, codes),
        (["8.0"], {}, ["sm_80"]),
        (["8.0+"], {}, ["sm_80", "sm_90", "compute_90"]),
        ([], {"9.0": "9.0a"}, ["sm_75", "sm_80", "sm_90", "sm_90a", "compute_90"]),
        ([], {"8.6": "8.9"}, codes),
        (["9.0a"], {"9.0": "9.0a"}, ["sm_90a"]),
        (["8.6", "8.9"], {}, ["sm_86"]),
        (["8.0", "9.0a"], {}, ["sm_80", "sm_90a"]),
        (["7.0", "9.0"], {}, ["sm_70", "sm_90", "compute_90"]),
    ]:
        asserts.equals(env, expected, target_codes(codes, limits, extras, supported), str((limits, extras)))
    asserts.equals(env, ["sm_86", "sm_90"], target_codes(["sm_89", "sm_90a"], ["8.0", "8.6", "9.0"], {}, supported))

    few = ["7.5", "8.0", "9.0", "9.0a"]
    asserts.equals(env, "750,800,900", arch_list_macro([], {"9.0": "9.0a"}, few))
    asserts.equals(env, "800,900", arch_list_macro(["8.0+"], {}, few))
    asserts.equals(env, "750,800,900,900", arch_list_macro([], {"8.0": "9.0"}, few))

typed_archs_test = function_test(_typed)
target_archs_test = function_test(_narrowed)
