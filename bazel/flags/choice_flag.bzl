"""A flag with a fixed set of values."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

def _choice_flag_impl(ctx):
    value = ctx.attr.spellings.get(ctx.build_setting_value, ctx.build_setting_value)
    if value not in ctx.attr.values:
        fail("--%s=%s is not known. Use one of: %s." % (ctx.label.name, value, ", ".join(ctx.attr.values)))

    # With the second, a `config_setting` compares this value and not the typed one.
    return [BuildSettingInfo(value = value), config_common.FeatureFlagInfo(value = value)]

_choice_flag = rule(
    implementation = _choice_flag_impl,
    attrs = {"spellings": attr.string_dict(), "values": attr.string_list(mandatory = True)},
    build_setting = config.string(flag = True),
)

def choice_flag(name, default, values, spellings = {}):
    """Declares a flag, and a `config_setting` named `NAME_VALUE` for each value.

    Args:
        name: The flag's name.
        default: Its value when it is not given.
        values: The values that it takes.
        spellings: From another way to write a value to that value.
    """
    _choice_flag(name = name, build_setting_default = default, spellings = spellings, values = values)
    for value in values:
        native.config_setting(name = "%s_%s" % (name, value), flag_values = {":" + name: value})
