"""The same GCC and flags as a toolchain of Bazel's own C++ rules."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES", "ALL_CC_COMPILE_ACTION_NAMES", "ALL_CC_LINK_ACTION_NAMES", "ALL_CPP_COMPILE_ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "env_entry", "env_set", "feature", "flag_group", "flag_set", "tool")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//bazel/base:paths.bzl", "prefix_maps")
load(":toolchain.bzl", "GccInfo")

# Bazel defines these, but turns them on only for the tools that it configures itself.
_LINK_FEATURES = [
    "force_pic_flags",
    "libraries_to_link",
    "library_search_directories",
    "linker_param_file",
    "linkstamps",
    "output_execpath_flags",
    "runtime_library_search_directories",
    "shared_flag",
    "strip_debug_symbols",
    "user_link_flags",
]

def _flags(name, actions, flags):
    return feature(
        name = name,
        enabled = True,
        flag_sets = [flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])],
    )

def _tool(action, file, implies = []):
    return action_config(action_name = action, enabled = True, tools = [tool(tool = file)], implies = implies)

def _cc_config_impl(ctx):
    gcc = ctx.attr.gcc[GccInfo]
    driven = ALL_CC_COMPILE_ACTION_NAMES + ALL_CC_LINK_ACTION_NAMES
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = gcc.installation.triple,
        target_system_name = gcc.installation.triple,
        target_cpu = gcc.installation.triple.partition("-")[0],
        target_libc = "glibc",
        compiler = "gcc",
        action_configs = [_tool(action, gcc.driver) for action in ALL_CC_COMPILE_ACTION_NAMES] + [
            _tool(action, gcc.driver, _LINK_FEATURES)
            for action in ALL_CC_LINK_ACTION_NAMES
        ] + [
            _tool(ACTION_NAMES.cpp_link_static_library, gcc.ar, ["archiver_flags", "linker_param_file"]),
            _tool(ACTION_NAMES.strip, gcc.strip),
        ],
        features = [
            feature(name = "supports_pic", enabled = True),
            _flags("default_compile_flags", ALL_CC_COMPILE_ACTION_NAMES, gcc.compile_flags + gcc.preprocess_flags + prefix_maps(ctx)),
            _flags("cxx_flags", ALL_CPP_COMPILE_ACTION_NAMES, gcc.cxx_flags),
            _flags("c_flags", [ACTION_NAMES.c_compile], gcc.c_flags),
            _flags("default_link_flags", ALL_CC_LINK_ACTION_NAMES, gcc.link_flags + ctx.attr.files[GccInfo].link_libraries),
            feature(
                name = "environment",
                enabled = True,
                env_sets = [env_set(actions = driven, env_entries = [env_entry(name, value) for name, value in gcc.env.items() if name != "PWD"])],
            ),
        ],
    )

cc_config = rule(
    implementation = _cc_config_impl,
    attrs = {
        "files": attr.label(doc = "`gcc` again, where `cc_toolchain` builds its generated files.", cfg = "exec", mandatory = True),
        "gcc": attr.label(providers = [GccInfo], mandatory = True),
    },
)
