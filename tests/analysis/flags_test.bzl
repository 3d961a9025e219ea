"""Flags that add up, and combinations that are refused."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")
load("//bazel:defs.bzl", "VariantInfo")
load(":helpers.bzl", "refusal_test", "with_flags")

def _codes_impl(ctx):
    env = analysistest.begin(ctx)
    asserts.equals(env, ctx.attr.codes, analysistest.target_under_test(env)[VariantInfo].arch_codes)
    return analysistest.end(env)

def _codes_test(**flags):
    return analysistest.make(_codes_impl, attrs = {"codes": attr.string_list()}, config_settings = with_flags(**flags))

default_archs_test = _codes_test(cuda = "cu121")
added_archs_test = _codes_test(cuda = "12.1", sm80 = True, sm90 = True, cuda_archs = "7.5+PTX")

archs_without_cuda_test = refusal_test(cuda = "cpu", sm90 = True)
arch_too_old_test = refusal_test(cuda = "cu130", sm50 = True)
no_arch_test = refusal_test(cuda = "cu121", cuda_archs = "\",\"")
new_abi_on_old_system_test = refusal_test(manylinux = "2_17", cxx11_abi = True)
unknown_value_test = refusal_test(mkl = "dynamic")
without_cuda_test = refusal_test(cuda = "cpu")
without_cudnn_test = refusal_test(cuda = "cu121", cudnn = "off")
