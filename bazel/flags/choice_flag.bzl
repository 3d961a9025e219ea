"""A flag with a fixed set of values."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

def _choice_flag_impl(ctx):
    if ctx.build_setting_value not in ctx.attr.values:
        fail("--%s=%s is not known. Use one of: %s." % (ctx.label.name, ctx.build_setting_value, ", ".join(ctx.attr.values)))
    return [BuildSettingInfo(value = ctx.build_setting_value)]

_choice_flag = rule(
    implementation = _choice_flag_impl,
    attrs = {"values": attr.string_list(mandatory = True)},
    build_setting = config.string(flag = True),
)

def choice_flag(name, default, values):
    """Declares a flag, and a `config_setting` named `NAME_VALUE` for each value.

    Args:
        name: The flag's name.
        default: Its value when it is not given.
        values: The values that it takes.
    """
    _choice_flag(name = name, build_setting_default = default, values = values)
    for value in values:
        native.config_setting(name = "%s_%s" % (name, value), flag_values = {":" + name: value})
